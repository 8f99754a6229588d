import pytest

from pull2push.core.findings import Source, findings
from pull2push.core.ledger import Ledger, Span
from pull2push.core.pairing import pair


def found(text, path="a.ts", severity=1, message="wrong"):
    """One finding for each `bad...` word at the end of a line."""
    items = [
        {
            "range": {
                "start": {"line": number, "character": line.index("bad")},
                "end": {"line": number, "character": len(line)},
            },
            "severity": severity,
            "code": 1,
            "message": message,
        }
        for number, line in enumerate(text.split("\n"))
        if "bad" in line
    ]
    return findings(path, items, text, "utf-16")


@pytest.mark.parametrize(
    ("before", "after", "new_lines"),
    [
        ("x = bad", "\n\n  x = bad", []),
        ("x = bad", "renamed = bad", []),
        ("x = bad(first, second, third)", "x = bad(first, second,\n third)", []),
        ("x = bad", "y = bad\nx = bad", [0]),
        ("\nbad", "bad\nbad", [0]),
        ("x = bad1", "y = bad2", [0]),
        ("x = bad\r\ny = 1", "y = 1\nx = bad", []),
        # One is mended, and its like is added further down.
        ("a = bad\nkept\nb = 0", "a = fine\nkept\nb = 2 * bad", [2]),
        ("def f\n  bad\n}\ndef g\n  zero\n}", "def f\n  mended\n}\ndef g\n  bad\n}", [4]),
        # A broken function is copied above itself.
        ("def f\n  bad\n}", "def copy\n  bad\n}\ndef f\n  bad\n}", [1]),
        # Its function is renamed, or moved, or it is wrapped in a block.
        ("def f\n  bad\n}", "def g\n  bad\n}", []),
        ("def f\n  bad\n}\none\ntwo\nthree\nfour", "one\ntwo\nthree\nfour\ndef f\n  bad\n}", []),
        ("def f\n  bad\n}", "def f\n  if x\n    bad\n  }\n}", []),
    ],
)
def test_a_finding_is_known_again_after_an_edit(before, after, new_lines):
    now = found(after)
    pairs = pair(found(before), now)
    assert [each.place[1] for each in now if each not in pairs] == new_lines


def test_another_message_or_severity_is_another_finding():
    assert pair(found("bad"), found("bad", message="worse")) == {}
    assert pair(found("bad", severity=4), found("bad")) == {}
    assert pair(found("bad", message="wrong\n  why"), found("bad", message="wrong\n  how"))


def test_a_message_may_name_a_moved_line_or_reorder_a_union():
    assert pair(found("bad", message="defined on line 3"), found("\nbad", message="defined on line 4"))
    assert pair(found("bad", message="'a | b' is wrong"), found("bad", message="'b | a' is wrong"))


def test_two_passes_may_word_an_error_differently():
    assert pair(found("x = bad"), found("x = bad", message="amiss"), loosely=True)
    assert not pair(found("x = bad\nfine"), found("x = fine\nbad", message="amiss"), loosely=True)


def test_a_large_file_that_is_rewritten_keeps_its_findings():
    before = "".join(f"line {n} = bad{n}\n" for n in range(3000))
    after = "".join(f"row {n} = bad{n}\n" for n in range(3000))
    assert len(pair(found(before), found(after))) == 3000


def test_columns_count_characters_and_a_line_past_the_end_is_empty():
    item = {"range": {"start": {"line": 0, "character": 3}, "end": {"line": 0, "character": 6}}}
    item["message"] = "bad"
    (first,) = findings("a.ts", [item], "😀 bad", "utf-16")
    assert (first.column, first.marked) == (2, "bad")
    item["range"]["start"]["line"] = 9
    assert findings("a.ts", [item], "", "utf-16")[0].line == ""


SERVER, CHECKER, OTHER_CHECKER = Source("server"), Source("checker", True), Source("other", True)


def record(ledger, source, text, moment, path="a.ts", certain=True, **options):
    return ledger.record(source, path, found(text, path), Span(moment - 1, moment, certain), **options)


def births(ledger):
    return [(each.path, each.born) for each in ledger.new]


@pytest.mark.parametrize("source", [SERVER, CHECKER])
def test_what_was_fixed_and_comes_back_is_new(source):
    ledger = Ledger()
    ledger.remember(source, "a.ts", found("bad"))
    assert not record(ledger, source, "bad", 1)
    assert not ledger.new
    assert record(ledger, source, "", 2)
    assert record(ledger, source, "bad", 3)
    assert births(ledger) == [("a.ts", 3)]


def test_a_finding_that_moves_with_its_file_is_not_fixed():
    ledger = Ledger()
    record(ledger, SERVER, "bad", 1)
    record(ledger, SERVER, "bad", 2, "b.ts", deleted=["a.ts"])
    ledger.forget(SERVER, ["a.ts"])
    assert [(each.path, each.born, each.gone) for each in ledger.new] == [("b.ts", 1, False)]


def test_an_old_finding_stays_old_when_both_passes_see_its_file_move():
    ledger = Ledger()
    for source in (CHECKER, SERVER):
        ledger.remember(source, "a.ts", found("bad"))
        record(ledger, source, "bad", 1)
    for source in (SERVER, CHECKER):
        record(ledger, source, "bad", 2, "b.ts", deleted=["a.ts"])
        ledger.forget(source, ["a.ts"])
    assert not ledger.new
    assert len(ledger.current(CHECKER, "b.ts")) == 1


@pytest.mark.parametrize("order", [(SERVER, CHECKER), (CHECKER, SERVER)])
def test_both_passes_share_a_finding_though_it_moves_between_them(order):
    ledger = Ledger()
    record(ledger, order[0], "x = bad", 1)
    assert not record(ledger, order[1], "first\nx = bad", 2)
    assert [(each.born, each.place[1], each.judged) for each in ledger.new] == [(1, 1, True)]


def test_a_new_error_does_not_hide_behind_the_one_that_it_replaced():
    ledger = Ledger()
    ledger.remember(CHECKER, "a.ts", found("x = bad1", message="no bad1"))
    ledger.record(SERVER, "a.ts", found("y = bad2", message="no bad2"), Span(0, 1))
    assert births(ledger) == [("a.ts", 1)]


def test_a_verdict_replaces_the_words_of_a_server_that_is_behind():
    ledger = Ledger()
    ledger.record(SERVER, "a.ts", found("bad", message="outdated"), Span(0, 1))
    ledger.record(CHECKER, "a.ts", found("bad", message="present"), Span(0, 2))
    assert [each.item["message"] for each in ledger.new] == ["present"]


def test_an_error_that_a_change_rewords_is_new_though_only_a_verdict_had_the_earlier_one():
    ledger = Ledger()
    ledger.record(CHECKER, "a.ts", found("bad", message="first"), Span(0, 1))
    [second] = ledger.record(SERVER, "a.ts", found("bad", message="second"), Span(1, 2))
    ledger.record(CHECKER, "a.ts", found("bad", message="second"), Span(1, 3))
    assert (list(ledger.new), second.born, second.judged) == ([second], 2, True)


def test_a_late_server_with_other_words_neither_repeats_nor_rewords_a_verdicts_finding():
    ledger = Ledger()
    ledger.record(CHECKER, "a.ts", found("bad", message="the checker's"), Span(0, 2))
    assert not ledger.record(SERVER, "a.ts", found("bad", message="the server's"), Span(0, 1))
    assert [(each.born, each.item["message"]) for each in ledger.new] == [(2, "the checker's")]


def test_a_server_cannot_clear_what_only_a_verdict_has():
    ledger = Ledger()
    record(ledger, CHECKER, "bad", 1)
    record(ledger, SERVER, "", 2)
    assert births(ledger) == [("a.ts", 1)]


def test_what_a_server_takes_back_from_a_verdict_is_disputed_until_the_next_one():
    ledger = Ledger()
    [shared] = record(ledger, SERVER, "bad", 1)
    record(ledger, CHECKER, "bad", 2)
    record(ledger, SERVER, "", 1)
    assert (ledger.disputed, births(ledger)) == ({shared}, [])
    ledger.uphold(shared)
    assert (ledger.disputed, births(ledger)) == (set(), [("a.ts", 1)])
    for text, moment in (("bad", 3), ("", 4)):
        record(ledger, SERVER, text, moment)
    record(ledger, CHECKER, "", 5)
    assert (ledger.disputed, births(ledger)) == (set(), [])


def test_a_verdict_brings_back_what_a_server_lost_and_it_stays_old():
    ledger = Ledger()
    for source in (SERVER, CHECKER):
        ledger.remember(source, "a.ts", found("bad"))
        record(ledger, source, "bad", 1)
    record(ledger, SERVER, "", 2)
    record(ledger, CHECKER, "bad", 3)
    assert not ledger.new
    assert len(ledger.current(CHECKER, "a.ts")) == 1


def test_what_a_server_found_too_late_to_call_new_is_new_by_the_verdict():
    ledger = Ledger()
    ledger.remember(SERVER, "a.ts", found("bad"))
    record(ledger, SERVER, "bad", 1)
    assert not ledger.explains(CHECKER, "a.ts", found("bad"))
    record(ledger, CHECKER, "bad", 2)
    assert births(ledger) == [("a.ts", 2)]


@pytest.mark.parametrize(("past", "expected"), [("bad", []), ("", [("a.ts", 2)])])
def test_a_verdict_settles_what_may_be_older(past, expected):
    ledger = Ledger()
    record(ledger, SERVER, "bad", 1, certain=False)
    ledger.remember(CHECKER, "a.ts", found(past))
    record(ledger, CHECKER, "bad", 2)
    assert births(ledger) == expected
    assert all(each.certain for each in ledger.new)


def test_a_refuted_finding_does_not_come_back_by_the_server_alone():
    ledger = Ledger()
    ledger.refute(*record(ledger, SERVER, "bad", 1))
    record(ledger, SERVER, "\nbad", 2)
    assert not ledger.new
    record(ledger, CHECKER, "\nbad", 3)
    assert births(ledger) == [("a.ts", 3)]


def test_an_error_of_two_projects_lasts_until_both_have_lost_it():
    ledger = Ledger()
    for source in (CHECKER, OTHER_CHECKER):
        record(ledger, source, "bad", 1)
    record(ledger, CHECKER, "", 2)
    assert births(ledger) == [("a.ts", 1)]
    record(ledger, OTHER_CHECKER, "", 3)
    assert not ledger.new
