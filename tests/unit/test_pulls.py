"""The pure parts behind pulling: the order, the reports, and restarts."""

import pytest

from pull2push.core import restarts
from pull2push.core.reports import Report, Reports
from pull2push.core.schedule import AWAITED, EDITED, OTHER, Schedule


def drained(schedule):
    return [schedule.pop()[0] for _ in iter(lambda: bool(schedule), False)]


def test_the_last_edit_comes_first_and_a_file_comes_once():
    schedule = Schedule()
    schedule.add("abcd", OTHER)
    assert not schedule.urgent
    schedule.add("c", AWAITED)
    schedule.add("xbx", EDITED)
    schedule.add("xca", OTHER)
    assert schedule.urgent
    assert drained(schedule) == list("xbcad")


def test_a_discarded_file_is_not_pulled():
    schedule = Schedule()
    schedule.add("ab", AWAITED)
    schedule.discard("a")
    assert drained(schedule) == ["b"]


def item(message):
    position = {"line": 0, "character": 0}
    return {"range": {"start": position, "end": position}, "message": message}


def test_a_report_holds_only_for_its_version_and_unchanged_renews_it():
    reports = Reports()
    reports.take("a", None, {"items": [item("x")], "resultId": "1"}, version=1)
    assert reports.current("a", 2, [None]) == ([], False)
    reports.take("a", None, {"kind": "unchanged", "resultId": "2"}, version=2)
    assert (reports.current("a", 2, [None]), reports.result_id("a", None)) == (([item("x")], True), "2")


@pytest.mark.parametrize("reply", [{"kind": "unchanged"}, {"items": [{"range": item("")["range"]}]}])
def test_a_senseless_reply_is_refused_and_not_taken_for_clean(reply):
    reports = Reports()
    with pytest.raises(ValueError, match=r"unchanged|no message"):
        reports.take("a", None, reply, version=1)
    assert reports.current("a", 1, [None]) == ([], False)


def test_sources_are_joined_without_repeats_until_one_is_dropped():
    reports = Reports()
    reports.pushed["a"] = Report([item("both")], version=0)
    reports.take("a", "one", {"items": [item("both"), item("one")]}, version=1)
    assert reports.current("a", 1, ["one", "two"]) == ([item("both"), item("one")], False)
    assert reports.keep_providers(["two"]) == ["a"]
    assert reports.current("a", 1, ["two"]) == ([item("both")], False)
    # From a server that only pushes, a push for another version is stale.
    assert reports.current("a", 1, []) == ([], False)


def test_a_related_report_belongs_to_its_origin_until_the_file_is_pulled_itself():
    reports = Reports()
    reports.take("b", None, {}, None, origin="a")
    assert reports.related_to("a") == ["b"]
    reports.take("b", None, {}, None)
    assert reports.related_to("a") == []


@pytest.mark.parametrize("use", [(restarts.HEALTHY_SECONDS, 0), (0, restarts.HEALTHY_CHANGES)])
def test_restarts_back_off_and_end_unless_a_process_was_of_use(use):
    policy = restarts.Restarts()
    *waits, last = (policy.crashed(0, 0) for _ in range(restarts.LIMIT))
    assert (waits[0], waits, last) == (0, sorted(set(waits)), None)
    assert policy.crashed(*use) == 0


def test_only_requests_that_read_are_retried():
    methods = ["textDocument/hover", "codeAction/resolve", "workspace/executeCommand", "server/own"]
    assert list(map(restarts.can_retry, methods)) == [True, True, False, False]
