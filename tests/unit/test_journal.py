"""All files or none, whenever the writer dies."""

import itertools
import os
import signal
import sys

import pytest

from pull2push.mcp import journal
from pull2push.mcp.journal import Journal, Move, Write
from tests.support.mcp import snapshot

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="the writer is a forked child"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
OLD, NEW = "old and a tail \udce9\r\n", "a new one\r\n"
NAMES = ("a", "b", "gone", "in/d", "z")
_numbers = itertools.count()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path / "home"))
    journal.write(Journal([], []))  # so that no child has to import the lock
    return tmp_path / "home"


def lay_out(tmp_path):
    root = tmp_path / f"project{next(_numbers)}"
    (root / "in").mkdir(parents=True)
    for name in NAMES:
        (root / name).write_bytes(OLD.encode(errors="surrogateescape"))
        (root / name).chmod(0o751)
    return root


def state(root):
    return {path.relative_to(root).as_posix(): held for path, held in snapshot(root).items()}


def write(root):
    texts = {"a": NEW, "made/c": NEW, "b": OLD + NEW, "gone": None, "in/d": NEW, "z": NEW}
    writes = [Write(str(root / name), OLD if name in NAMES else None, text) for name, text in texts.items()]
    moves = [Move(str(root / "in"), str(root / "to/out")), Move(str(root / "a"), str(root / "A2"))]
    journal.write(Journal(writes, moves))


def killed(job, point):
    """Runs it in a child that is killed after its nth call that can change the disk. False if it ended."""
    changing = {"open", "write", "truncate", "rename", "unlink", "mkdir", "rmdir", "chmod", "fsync"}
    calls = itertools.count()

    def watch(frame, event, function):
        is_ours = event == "c_return" and frame.f_code.co_filename == journal.__file__
        if is_ours and function.__name__ in changing and next(calls) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.setprofile(watch)
            job()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


def interrupted(tmp_path, when=lambda root: True):
    """A project for each point at which the write can end."""
    for point in itertools.count():
        root = lay_out(tmp_path)
        if not killed(lambda root=root: write(root), point):
            return
        if when(root):
            yield root
        journal.recover()


@pytest.fixture
def ends(tmp_path):
    before = state(root := lay_out(tmp_path))
    write(root)
    return before, state(root)


def test_a_kill_at_each_point_leaves_all_or_none(tmp_path, home, ends):
    mixed, outcomes = 0, []
    for root in interrupted(tmp_path):
        mixed += state(root) not in ends
        assert state(root).keys() <= ends[0].keys() | ends[1].keys()
        journal.recover()
        outcomes.append(ends.index(state(root)))
        assert not (home / "journal").exists()
    assert mixed > 25 and set(outcomes) == {0, 1}


def test_a_kill_at_each_point_of_the_recovery_too(tmp_path, ends):
    late = sum(1 for _ in interrupted(tmp_path, lambda root: not (root / "to/out").exists()))
    for point in itertools.count():
        root = lay_out(tmp_path)
        assert killed(lambda root=root: write(root), late) and (root / "to/out").exists()
        was_killed = killed(journal.recover, point)
        journal.recover()
        assert state(root) == ends[0]
        if not was_killed:
            break
    assert point > 20


@pytest.mark.parametrize(("name", "moved", "side"), [("a", "A2", 1), ("z", "z", 0)])
def test_a_later_edit_stays_and_the_others_agree_with_it(tmp_path, ends, name, moved, side):
    def midway(root):
        return not (root / "gone").exists() and (root / "z").exists() and state(root)["z"] == ends[0]["z"]

    for root in itertools.islice(interrupted(tmp_path, midway), 5):
        later = (root / name).read_bytes() + b"later\n"
        (root / name).write_bytes(later)
        journal.recover()
        assert state(root) == ends[side] | {moved: (later, ends[0][name][1])}


def test_what_was_put_back_by_hand_is_not_written_again(tmp_path, ends):
    root = next(interrupted(tmp_path, lambda root: not (root / "gone").exists()))
    (root / "a").write_bytes(ends[0]["a"][0])
    journal.recover()
    assert state(root) == ends[0]


def test_a_write_that_ended_between_two_blocks_is_known_as_ours(tmp_path, ends):
    root = next(interrupted(tmp_path, lambda root: state(root)["a"] != ends[0]["a"]))
    (root / "a").write_bytes(NEW.encode()[:4] + ends[0]["a"][0][4:])
    journal.recover()
    assert state(root) == ends[0]


def test_hard_links_and_the_owner_stay(tmp_path):
    root = lay_out(tmp_path)
    os.link(root / "z", tmp_path / "link")
    if os.getuid() == 0:
        os.chown(root / "z", 1234, 1234)
    before = os.stat(root / "z")
    write(root)
    assert os.stat(root / "z")[:6] == before[:6] and (tmp_path / "link").read_bytes() == NEW.encode()


def test_a_damaged_journal_is_set_aside(home):
    (home / "journal").write_text("{}\n...")
    journal.recover()
    assert [path.read_text() for path in home.glob("journal-*")] == ["{}\n..."]
