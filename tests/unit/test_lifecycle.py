"""The pure parts of a backend: its life cycle, its restarts, the order of pulls and the reports."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pull2push.core import restarts
from pull2push.core.lifecycle import ACTIVE, REFUSING, TRANSITIONS, Event, State, after
from pull2push.core.reports import Report, Reports
from pull2push.core.schedule import AWAITED, EDITED, OTHER, Schedule
from tests.support.scripted import diagnostic


def play(names, state=State.STOPPED):
    for name in names.split():
        state = after(state, Event[name])
    return state


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ("NEEDED INITIALIZED", State.RUNNING),
        ("NEEDED INITIALIZED STOP ENDED", State.STOPPED),
        ("NEEDED INITIALIZED STOP NEEDED ENDED", State.STARTING),
        ("NEEDED STOP INITIALIZED", State.STOPPING),
        ("NEEDED CRASHED WAITED", State.FAILED),
        ("NEEDED CRASHED NEEDED", State.RETRYING),
        ("NEEDED CRASHED NEEDED WAITED", State.STARTING),
        ("NEEDED GAVE_UP NEEDED", State.RESTING),
        ("NEEDED GAVE_UP RECONFIGURED NEEDED", State.STARTING),
    ],
)
def test_events_lead_to_a_state(events, state):
    assert play(events) is state


@given(st.sampled_from(State), st.lists(st.sampled_from([event.name for event in Event])))
def test_a_closed_backend_never_starts_again(state, later):
    assert play(" ".join(["CLOSE", *later]), state) in REFUSING
    assert play(" ".join(["CLOSE", *later, "ENDED"]), state) is State.CLOSED


def test_every_state_is_in_the_table_and_only_need_makes_one_active():
    assert TRANSITIONS.keys() == set(State)
    for state in set(State) - ACTIVE:
        assert {event for event, target in TRANSITIONS[state].items() if target in ACTIVE} <= {Event.NEEDED}


def test_quick_crashes_back_off_then_give_up_and_real_work_resets_the_count():
    budget = restarts.Restarts()
    assert [budget.crashed(0, 0) for _ in range(restarts.LIMIT)] == [0, 0.1, 0.4, 1.6, None]
    assert budget.crashed(restarts.HEALTHY_SECONDS, 0) == budget.crashed(0, restarts.HEALTHY_CHANGES) == 0


def test_the_last_edit_is_pulled_first_and_each_file_once():
    schedule = Schedule()
    schedule.add("abc", OTHER)
    assert not schedule.urgent
    schedule.add("cd", AWAITED)
    schedule.add("efe", EDITED)
    schedule.add("e", OTHER)
    schedule.discard("b")
    assert [schedule.pop()[0] for _ in range(5)] == list("efcda")
    assert not schedule


def test_a_report_holds_for_its_version_and_is_complete_with_every_provider():
    reports, item = Reports(), diagnostic("wrong")
    reports.take("a", "one", {"items": [item], "resultId": "1"}, 1)
    assert reports.current("a", 1, ["one", "two"]) == ([item], False)
    assert reports.current("a", 2, ["one"]) == ([], False)
    reports.take("a", "one", {"kind": "unchanged"}, 2)
    reports.pushed["a"] = Report([item], None)
    assert reports.current("a", 2, ["one"]) == ([item], True)
    with pytest.raises(ValueError, match="never gave"):
        reports.take("b", "one", {"kind": "unchanged"}, 1)
