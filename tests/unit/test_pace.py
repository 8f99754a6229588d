"""When a checker that nobody waits for may start."""

import pytest

from pull2push.core.pace import Pace


def runs(pace, seconds, edits):
    """When a checker that takes this long starts and how long it runs, with edits at those times."""
    found = {}
    for edit, following in zip(edits, [*edits[1:], float("inf")], strict=True):
        pace.changed(edit)
        if (start := pace.due) < following:
            pace.begin()
            found[start] = min(seconds, following - start)
            pace.worked(start, start + found[start])
    return found


def test_a_cheap_checker_runs_in_every_pause():
    assert list(runs(Pace(), 0.3, range(0, 250, 5))) == [edit + 0.5 for edit in range(0, 250, 5)]


@pytest.mark.parametrize("seconds", [1, 2, 4, 10])
def test_a_costly_one_takes_the_first_pause_and_then_about_a_tenth_of_the_time(seconds):
    found = runs(Pace(), seconds, range(0, 1000, 5))
    assert min(found) == 0.5
    assert sum(found.values()) <= 110


def test_ten_quiet_seconds_end_any_rest():
    assert runs(Pace(), 8, [0, 9, 14]) == {0.5: 8, 24: 8}


def test_all_checkers_of_one_pause_run_and_their_times_add_up():
    pace = Pace()
    pace.changed(0)
    for start in (0.5, 1, 1.5):
        assert pace.due <= start
        pace.begin()
        pace.worked(start, start + 0.5)
    pace.changed(5)
    assert pace.due == 15


def test_the_end_of_a_turn_ends_the_rest_for_the_next_one_too():
    pace = Pace()
    runs(pace, 4, [0])
    pace.changed(5)
    pace.hurry()
    assert pace.due <= 5
    assert runs(pace, 4, [7]) == {7.5: 4}
