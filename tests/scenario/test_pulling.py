"""Pull to push, against a scripted server. Tests that take `mode` run in process and through the hub."""

import pytest

from tests.support.peer import SILENT, Refusal
from tests.support.scripted import PUBLISH, PULL, diagnostic, full


def silent(*_):
    return SILENT


@pytest.fixture
def start(world, server, mode):
    return lambda: world.lsp(mode, server=server)


def test_an_error_appears_and_clears(start, server):
    client = start()
    assert "diagnosticProvider" not in client.result["capabilities"]
    client.edit("a.x", "BAD one")
    client.sees("a.x", "BAD one")
    client.edit("a.x", "good")
    client.sees("a.x")
    assert server.process().all("initialize")[0]["capabilities"]["textDocument"]["diagnostic"]


def test_an_overtaken_answer_is_never_published(start, server):
    client = start()
    client.edit("a.x", "good")
    client.sees("a.x")
    process, answer = server.process(), server.handlers[PULL]
    server.handlers[PULL] = lambda p, params: SILENT if "BAD" in server.text(p, params) else answer(p, params)
    client.edit("a.x", "BAD")
    client.hover("a.x")
    late = process.until(lambda: _unanswered(process, []))
    published = len(client.history("a.x"))
    client.edit("a.x", "good again")
    client.until(lambda: len(client.history("a.x")) > published)
    process.answer(late, full("stale"))
    client.hover("a.x")
    assert not any(client.history("a.x"))
    assert {"id": late["id"]} in process.all("$/cancelRequest")


def _unanswered(process, answered):
    """The first pull since the last change, other than these."""
    after = max(n for n, m in enumerate(process.received) if m.get("method") == "textDocument/didChange")
    return next((m for m in process.received[after:] if m.get("method") == PULL and m not in answered), None)


def test_the_edited_file_comes_first_and_the_rest_one_at_a_time(world, server):
    client = world.lsp(server=server)
    names = ("a.x", "b.x", "c.x")
    for name in names:
        client.open(name, "BAD")
        client.sees(name, "BAD")
    process = server.process()
    server.handlers[PULL] = silent
    client.change("b.x", "BAD ")
    client.hover("b.x")
    order = []
    for _ in names:
        order.append(process.until(lambda: _unanswered(process, order)))
        client.hover("b.x")
        assert _unanswered(process, order) is None
        process.answer(order[-1], full("BAD"))
    assert order[0]["params"]["textDocument"]["uri"] == client.uri("b.x")
    client.hover("b.x")
    # The same list again for the edited file, and nothing for the others.
    assert [len(client.history(name)) for name in names] == [1, 2, 1]


def test_a_burst_against_a_slow_server_is_merged(world, server):
    # Otherwise the proxy gives up on a cancelled pull after a while, and the count depends on the clock.
    patient = "from pull2push.backend import puller; puller._OVERTAKEN_SECONDS = 600"
    (world.folder / "sitecustomize.py").write_text(patient)
    client = world.lsp(server=server, PYTHONPATH=str(world.folder))
    answer, server.handlers[PULL] = server.handlers[PULL], silent
    client.open("a.x", "")
    for number in range(100):
        client.change("a.x", f"BAD {number}")
        client.hover("a.x")
    client.change("a.x", "")
    client.hover("a.x")
    server.handlers[PULL] = answer
    client.change("a.x", "BAD last")
    process = server.process()
    overtaken = [message for message in process.received if message.get("method") == PULL]
    assert len(overtaken) == 2
    process.answer(overtaken[0], full("BAD stale"))
    client.sees("a.x", "BAD last")
    assert list(filter(None, client.history("a.x"))) == [["BAD last"]]


@pytest.mark.parametrize(("pulled", "expected"), [((), "X"), ("Y", "XY"), ("XY", "XY")])
def test_pushed_and_pulled_are_united(start, server, pulled, expected):
    def answer(process, params):
        process.push(params["textDocument"]["uri"], [diagnostic("X")])
        return full(*pulled)

    server.handlers[PULL] = answer
    client = start()
    client.edit("a.x", "text")
    client.sees("a.x", *expected)
    client.hover("a.x")
    assert sorted(client.errors("a.x")) == list(expected)


def test_a_push_for_older_text_is_dropped(start, server):
    server.push_only()
    client = start()
    client.edit("a.x", "BAD")
    client.sees("a.x", "BAD")
    client.edit("a.x", "good")
    client.sees("a.x")
    process, uri = server.process(), client.uri("a.x")
    process.push(uri, [diagnostic("stale")], version=process.versions[uri] - 1)
    client.hover("a.x")
    assert client.errors("a.x") == []
    assert not process.all(PULL)


def test_providers_that_come_and_go(start, server):
    del server.capabilities["diagnosticProvider"]
    server.handlers[PULL] = lambda _, params: full(params["identifier"])
    client = start()
    client.edit("a.x", "text")
    client.hover("a.x")
    process = server.process()
    for name in "abc":
        process.register(name, PULL, identifier=name, interFileDependencies=True)
    process.register("other", PULL, identifier="other", documentSelector=[{"language": "python"}])
    client.sees("a.x", "a", "b", "c")
    process.call("client/unregisterCapability", {"unregisterations": [{"id": "b", "method": PULL}]})
    client.sees("a.x", "a", "c")
    assert not client.all("client/registerCapability")


@pytest.mark.parametrize("refusal", [Refusal(-32802, data={"retriggerRequest": True}), Refusal(-32801)])
@pytest.mark.parametrize("times", [2, 1000])
def test_a_cancelled_pull_is_retried_within_bounds(start, server, refusal, times):
    def answer(process, _):
        if len(process.all(PULL)) < times:
            raise refusal
        return full("found")

    server.handlers[PULL] = answer
    client = start()
    client.edit("a.x", "text")
    if times == 2:
        client.sees("a.x", "found")
    else:
        client.expect("window/showMessage", lambda params: "could not get diagnostics" in params["message"])
        assert len(server.process().all(PULL)) < 20
    assert [] not in client.history("a.x")


def test_result_ids_do_not_outlive_their_process(start, server):
    unchanged, first = {"kind": "unchanged", "resultId": "r2"}, full("kept", resultId="r1")
    server.handlers[PULL] = lambda _, params: unchanged if "previousResultId" in params else first
    client = start()
    client.edit("a.x", "one")
    client.sees("a.x", "kept")
    client.edit("a.x", "two")
    client.until(lambda: len(client.history("a.x")) > 1)
    server.process().expect(PULL, lambda params: params.get("previousResultId") == "r1")
    server.process().crash()
    assert "previousResultId" not in server.process(1).expect(PULL)["params"]
    client.hover("a.x")
    assert all(messages == ["kept"] for messages in client.history("a.x"))


def test_null_clears(start, server):
    client = start()
    client.edit("a.x", "BAD")
    client.sees("a.x", "BAD")
    server.handlers[PULL] = lambda *_: None
    client.edit("a.x", "other")
    client.sees("a.x")


def test_a_refresh_pulls_again(start, server):
    client = start()
    client.edit("a.x", "good")
    client.sees("a.x")
    server.handlers[PULL] = lambda *_: full("later")
    assert server.process().call("workspace/diagnostic/refresh") is None
    client.sees("a.x", "later")


def test_related_documents_come_and_go_with_their_origin(world, server):
    client = world.lsp(server=server)
    related = {client.uri("header.x"): full("in the header")}
    server.handlers[PULL] = lambda *_: full(relatedDocuments=related)
    client.open("a.x", "")
    client.sees("header.x", "in the header")
    client.close_file("a.x")
    client.sees("header.x")


def test_closing_clears(start):
    client = start()
    client.edit("a.x", "BAD")
    client.sees("a.x", "BAD")
    client.close_file("a.x")
    client.sees("a.x")


def test_hints_are_for_editors_only(start, mode):
    client = start()
    client.edit("a.x", "BAD\nHINT")
    client.sees("a.x", "BAD")
    assert client.history("a.x")[-1] == (["BAD", "HINT"] if mode == "--editor" else ["BAD"])


def test_odd_diagnostics_pass_unchanged(start, server):
    odd = diagnostic("odd") | {"severity": 0, "tags": [3], "custom": {"a": None}}
    odd["range"]["end"]["character"] = 2**32 - 1
    server.handlers[PULL] = lambda *_: {"kind": "full", "items": [odd]}
    client = start()
    client.edit("a.x", "text")
    assert client.expect(PUBLISH)["params"]["diagnostics"] == [odd]


@pytest.mark.parametrize("reply", [{"items": [{"message": "no range"}]}, [1], {"kind": "unchanged"}])
def test_an_unreadable_report_is_not_clean(start, server, reply):
    server.handlers[PULL] = lambda *_: reply
    client = start()
    client.edit("a.x", "text")
    client.expect("window/showMessage")
    assert client.history("a.x") == []


@pytest.mark.parametrize("how", ["pulls by itself", "passthrough"])
def test_no_pulls_are_made(world, server, how):
    if how == "passthrough":
        client = world.spawn(server=server, TSGO_PULL_TO_PUSH="0").initialize(
            clientInfo={"name": "Claude Code"}
        )
    else:
        client = world.lsp(server=server, capabilities={"textDocument": {"diagnostic": {}}})
    assert client.result["capabilities"] == server.capabilities
    process = server.process()
    declared = process.all("initialize")[0]["capabilities"].get("textDocument", {})
    assert declared == ({} if how == "passthrough" else {"diagnostic": {}})
    client.open("a.x", "BAD")
    assert client.call(PULL, client.at("a.x")) == full("BAD")
    process.push(client.uri("a.x"), [diagnostic("pushed")], version=0, extra=True)
    assert client.expect(PUBLISH)["params"]["extra"]
    assert len(process.all(PULL)) == len(process.all("initialized")) == 1
    assert not world.status()["running"]


def test_the_result_id_of_a_client_that_pulls_does_not_reach_a_later_process(world, server):
    client = world.lsp(server=server, capabilities={"textDocument": {"diagnostic": {}}})
    client.open("a.x", "")
    named = {"textDocument": {"uri": client.uri("a.x")}}
    client.call(PULL, params := named | {"previousResultId": "1"})
    server.process().crash()
    later = server.process(1)
    client.call(PULL, params)
    later.until(lambda: later.all(PULL))  # it is recorded after it is answered
    assert (server.process().all(PULL), later.all(PULL)) == ([params], [named])
