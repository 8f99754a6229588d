from pull2push.disk.changes import CHANGED, DELETED, Change
from pull2push.impact.file_states import FileStates


def changed(*paths):
    states = FileStates()
    states.note(dict.fromkeys(paths, Change(CHANGED)))
    return states


def test_a_check_holds_only_until_the_next_change():
    states = changed("a")
    assert not states.is_current("b")
    states.checked("b", moved=False)
    assert states.is_current("b")
    states.note({"c": Change(CHANGED)})
    assert not states.is_current("b")
    states.settle([])
    assert states.is_current("b")
    assert not (states.behind or states.changes or states.was_checked("b"))


def test_changes_are_taken_once_with_the_latest_last():
    states = changed("a", "b", "a")
    states.note({"a": Change(DELETED)})
    assert list(states.take()) == ["b", "a"]
    assert states.take() == {}
    assert states.changes["a"].kind == DELETED


def test_files_whose_findings_moved_or_that_failed_are_suspects():
    states = changed("a")
    states.checked("quiet", moved=False)
    states.checked("moved", moved=True)
    states.checked("moved", moved=False)
    states.failed("failed", "why", retry=False)
    assert states.suspects == ["moved", "failed"]


def test_a_failure_outlasts_settling_and_only_a_quick_one_is_retried():
    states = changed("quick", "slow", "deleted")
    for path in states.take():
        states.failed(path, "why", retry=path == "quick")
    states.settle(["deleted"])
    assert states.failures == {"quick": "why", "slow": "why"}
    assert not states.has_past("slow")
    states.retry()
    assert states.behind
    assert list(states.take()) == ["quick"]
    states.checked("quick", moved=False)
    assert states.failures == {"slow": "why"}
