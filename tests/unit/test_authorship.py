import pytest

from pull2push.core.authorship import Author, Blame, Suspects


def working(*stretches, came=10, parent=None):
    """Each stretch is (start, end) for a command, or (start, end, path) for an edit."""
    author = Author(came, parent)
    for start, end, *paths in stretches:
        if paths:
            author.begin_edit(*paths, start)
        else:
            author.begin_command(start)
        author.finish(end)
    return author


def test_a_command_has_every_change_while_it_runs():
    author = working((20, 30), (50, 60))
    assert [moment for moment in (20, 21, 30, 31, 50, 55, 61) if author.made(moment, "a", [])] == [21, 30, 55]


def test_an_edit_has_only_the_file_that_it_names():
    author = working((20, 30, "a"))
    assert [author.made(*change, []) for change in [(25, "a"), (25, "b"), (35, "a")]] == [True, False, False]


def test_a_second_command_does_not_shorten_one_that_runs():
    author = Author(10)
    author.begin_command(20)
    author.begin_command(25)
    assert author.made(22, "a", []) and author.made(10**20, "a", [])


def test_an_interrupted_command_has_nothing():
    author = working((20, 30))
    author.begin_command(40)
    author.interrupt()
    author.finish(50)
    assert (author.made(25, "a", []), author.made(45, "a", [])) == (True, False)


def test_a_change_can_be_claimed_after_it_was_seen():
    author = working((40, 50, "a"))
    author.claim("a", 25)
    assert [author.made(moment, "a", []) for moment in (24, 25, 26, 45)] == [False, True, False, True]


def test_anothers_edit_beats_a_command_except_for_its_parents():
    parent = working((20, 60))
    writer, runner = working((20, 30, "a"), parent=parent), working((20, 30), parent=parent)
    everyone = [parent, writer, runner]
    assert [each.made(25, "a", everyone) for each in everyone] == [True, True, False]
    assert runner.made(25, "b", everyone)


EARLIER, OTHER, OWN = 5, 15, 25


@pytest.mark.parametrize(
    ("changes", "blame"),
    [
        ([(OWN, "far")], Blame.OWN),
        ([(OTHER, "far")], Blame.OTHER),
        ([(EARLIER, "here")], Blame.EARLIER),
        ([(OTHER, "here"), (OWN, "used")], Blame.OTHER),
        ([(OTHER, "here"), (OWN, "here")], Blame.OWN),
        ([(OTHER, "used"), (OWN, "far")], Blame.OTHER),
        ([(OTHER, "used"), (OWN, "used too")], Blame.OWN),
        ([(OTHER, "far"), (OWN, "further")], Blame.OWN),
        ([(EARLIER, "here"), (OWN, "far")], Blame.OTHER),
    ],
)
def test_who_is_blamed_for_a_finding(changes, blame):
    suspects = Suspects(changes, working((20, 30)), [])
    assert suspects.blame("here", lambda path: path.startswith("used")) is blame
