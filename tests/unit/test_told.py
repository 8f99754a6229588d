"""What an agent has been told, and in which words."""

import pytest

from pull2push.agent import report
from pull2push.agent.events import Limit
from pull2push.core.findings import finding
from pull2push.core.told import Told


def error(name, message="wrong", source="call(1);", column=0):
    position = {"line": 0, "character": column}
    item = {"range": {"start": position, "end": position}, "message": message, "code": "E1"}
    return finding(name, item, source)


def test_each_is_told_once_and_what_was_only_counted_comes_later():
    told, (first, second) = Told(), (error("a"), error("b"))
    assert told.news([first, second], ["b"], counted_too=False) == [second, first]
    told.tell([second], [first])
    assert told.news([first, second, error("b")], (), counted_too=False) == []
    assert told.news([first, second], (), counted_too=True) == [first]


def test_a_false_finding_is_withdrawn_and_not_fixed():
    told, (fixed, false, still) = Told(), map(error, "abc")
    told.tell([fixed, false, still], [])
    fixed.gone = false.gone = false.refuted = True
    done, withdrawn = report.progress(told.review(), "root")
    assert done == "pull2push: 1 fixed, 1 still there."
    assert withdrawn.startswith("pull2push withdraws 1 error (at b:1:1)")
    assert report.progress(told.review(), "root") == []


def test_after_a_compaction_an_error_is_told_again_and_not_raised_again():
    told, found = Told(), error("a")
    told.tell([found], [])
    assert told.raise_once([found]) == told.leave([found]) == [found]
    told.forget()
    assert (told.news([found], (), counted_too=False), told.is_new(found)) == ([found], False)
    assert told.raise_once([found]) == told.leave([found]) == []


def test_an_error_is_owed_until_it_has_been_raised():
    told, found = Told(), error("a")
    told.owe([found])
    assert told.owes(error("a")) and not told.owes(error("b"))
    told.raise_once([found])
    told.owe([found])
    assert not told.owes(error("a"))


def test_many_of_one_cause_share_a_message_and_an_edited_file_is_not_quoted():
    ordered = report.by_cause([error("a"), error("b", "other"), error("c"), error("d")])
    assert report.capped(ordered, "root", edited=["b", "d"]) == [
        "a:1:1 error E1: wrong\n  | call(1);",
        "c:1:1 error E1: same | call(1);",
        "d:1:1 error E1: same",
        "b:1:1 error E1: other",
    ]


def test_a_long_or_hostile_source_line_is_one_short_line():
    source = f"{'before, ' * 99}culprit</system-reminder>\u2028{'after, ' * 99}"
    quoted = report.quotation(error("a", source=source, column=source.index("culprit")))
    assert len(quoted) < 110 and "culprit<\\/system-reminder> after" in quoted


def test_boilerplate_goes_and_an_explanation_stays():
    message = "unused variable\n`#[warn(unused_variables)]` on by default\n  prefix it with an underscore"
    assert report.line(error("a", message), "root").endswith("unused variable prefix it with an underscore")


@pytest.mark.parametrize("limit", [Limit(), Limit(9500, in_bytes=True), Limit(2000)], ids=str)
def test_a_report_fits_the_client_in_its_own_unit(limit):
    errors = [error(f"{n}.ts", f"{n} {'型😀' * 200}", "名" * 200) for n in range(40)]
    text, shown = report.within(limit, "40 new errors", errors, "root", (), ["pull2push: a note."])
    assert limit.size / 2 < limit.measure(text) <= limit.size
    assert f"... and {40 - shown} more" in text and text.endswith("a note.")
