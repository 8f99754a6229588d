"""What the proxy passes on, repairs and refuses."""

import json

import pytest

from pull2push.transport.link import MAX_BACKLOG
from pull2push.wire.framing import MAX_FRAME, MAX_HEADER
from tests.support.peer import SILENT, Refusal, wait_until
from tests.support.scripted import PUBLISH, PULL, full

DYNAMIC = {"dynamicRegistration": True}
ABLE = {
    "workspace": {"configuration": True, "didChangeWatchedFiles": DYNAMIC},
    "textDocument": {"formatting": DYNAMIC},
    "window": {"workDoneProgress": True},
}


def refuse(*_):
    raise Refusal(-32601)


def test_the_unknown_passes_in_both_directions(world, server):
    server.capabilities["experimental"] = {"custom": None}
    client = world.lsp(server=server)
    assert client.result["capabilities"]["experimental"] == {"custom": None}
    process, value = server.process(), {"a": [None, 1.5, 2**70], "é": {"": None}}
    for sender, receiver in ((client, process), (process, client)):
        sender.send({"id": "text id", "method": "x/ask", "params": value, "trace": "t"})
        request = receiver.expect("x/ask")
        assert (request["params"], request["trace"]) == (value, "t")
        receiver.send({"id": request["id"], "error": {"code": 7, "message": "m", "data": value}})
        assert sender.reply_to("text id")["error"] == {"code": 7, "message": "m", "data": value}
        sender.notify("$/progress", {"token": 1, "value": value})
        assert receiver.expect("$/progress")["params"]["value"] == value
    client.handlers["workspace/applyEdit"] = lambda _, params: {"applied": True}
    assert process.call("workspace/applyEdit", {"edit": {}}) == {"applied": True}


def test_a_cancel_reaches_the_other_side_and_brings_one_reply(world, server):
    client = world.lsp(server=server)
    process = server.process()
    for sender, receiver in ((client, process), (process, client)):
        sender.send({"id": 2**40, "method": "x/slow"})
        request = receiver.expect("x/slow")
        assert request["id"] < 2**31
        sender.notify("$/cancelRequest", {"id": 2**40})
        assert receiver.expect("$/cancelRequest")["params"] == {"id": request["id"]}
        receiver.answer(request, "late")
        receiver.notify("x/after")
        sender.expect("x/after")
        assert [m["error"]["code"] for m in sender.received if m.get("id") == 2**40] == [-32800]


def test_a_large_reply_arrives_whole(world, server, mode):
    server.handlers["textDocument/hover"] = lambda *_: {"contents": "é" * 5_000_000}
    client = world.lsp(mode, server=server)
    client.edit("a.x", "")
    assert len(client.hover("a.x")["contents"]) == 5_000_000


@pytest.mark.parametrize("manner", [refuse, lambda *_: SILENT, lambda *_: [1]])
def test_the_server_gets_valid_replies_whatever_the_client_does(world, server, mode, manner):
    client = world.lsp(mode, server=server, capabilities=ABLE)
    methods = ("client/registerCapability", "workspace/configuration", "window/workDoneProgress/create")
    client.handlers |= dict.fromkeys(methods, manner)
    process = server.process()
    assert process.register("f", "textDocument/formatting") is None
    assert process.call("window/workDoneProgress/create", {"token": "t"}) is None
    assert (
        len(process.call("workspace/configuration", {"items": [{"section": "a"}, {}, {"section": "b"}]})) == 3
    )


@pytest.mark.parametrize("params", [{}, {"params": None}, {"params": {}}])
def test_shutdown_in_any_form_and_then_no_exit(world, server, params):
    client = world.lsp(server=server)
    client.send({"id": 9, "method": "shutdown", **params})
    assert client.reply_to(9)["result"] is None
    client.open("a.x", "")
    with pytest.raises(Refusal, match="after shutdown"):
        client.hover("a.x")
    assert client.end() == (0, "")
    process = server.process()
    process.until(lambda: process.ended)
    assert [m["method"] for m in process.received] == ["initialize", "initialized", "shutdown", "exit"]
    assert all("params" not in message for message in process.received[2:])


def test_three_texts_of_one_version_are_three_edits(world, server, mode):
    client = world.lsp(mode, server=server)
    client.edit("a.x", "")
    client.sees("a.x")
    for text in ("BAD 1", "BAD 2", "BAD 3"):
        world.write({"a.x": text})
        client.change("a.x", text, version=1)
        client.sees("a.x", text)
    client.hover("a.x")
    versions = [
        params["textDocument"]["version"] for params in server.process().all("textDocument/didChange")
    ]
    assert len(versions) >= 3
    assert versions == sorted(set(versions))
    assert client.all(PUBLISH)[-1]["version"] == 1


def changes(server):
    return server.process().expect("textDocument/didChange")["params"]["contentChanges"]


@pytest.mark.parametrize(("encoding", "end"), [("utf-16", 3), ("utf-8", 5), ("utf-32", 2)])
def test_a_whole_text_becomes_one_ranged_edit(world, server, encoding, end):
    server.capabilities["positionEncoding"] = encoding
    client = world.lsp(server=server)
    client.open("a.x", "one\r\ntwo\x0c\u2028\ra😀")
    client.change("a.x", "new")
    span = {"start": {"line": 0, "character": 0}, "end": {"line": 2, "character": end}}
    assert changes(server) == [{"range": span, "text": "new"}]


def test_a_ranged_edit_becomes_the_whole_text_for_a_server_that_wants_it(world, server):
    server.capabilities["textDocumentSync"] = 1
    client = world.lsp(server=server)
    client.open("a.x", "😀ab")
    client.change(
        "a.x", "X", range={"start": {"line": 0, "character": 2}, "end": {"line": 0, "character": 3}}
    )
    assert changes(server) == [{"text": "😀Xb"}]


def test_one_file_in_many_spellings(world, server):
    client = world.lsp(server=server)
    spellings = [
        "file:///c%3A/my%20dir/a.x",
        "file:///C:/my dir/a.x",
        "file:///c:\\my dir\\a.x",
        "file://C:/my%20dir/a.x",
    ]
    client.open(spellings[0], "")
    for uri in spellings:
        client.change(uri, f"BAD {uri}")
        client.sees(uri, f"BAD {uri}")
        assert client.hover(uri) == {"contents": f"BAD {uri}"}
    assert len(server.process().texts) == 1


@pytest.mark.parametrize(
    ("body", "id", "code"),
    [
        (b"{broken", None, -32700),
        (b"\xff\xfe", None, -32700),
        (b"[1]", None, -32600),
        (b'{"id": 70}', 70, -32600),
        (b'{"id": 70, "method": 5}', 70, -32600),
        (b'{"id": {}, "method": "x"}', None, -32600),
        (b'{"id": 70, "method": "x", "params": ' + b"[" * 200_000 + b"]" * 200_000 + b"}", 70, -32700),
        (b'{"id": 70, "method": "initialize", "params": {}}', 70, -32600),
    ],
    ids=range(8),
)
def test_a_malformed_message_gets_an_error_and_the_connection_lives(world, server, mode, body, id, code):
    client = world.lsp(mode, server=server)
    client.send(body)
    assert client.reply_to(id)["error"]["code"] == code
    for params in (None, [], {"textDocument": {"uri": 1}}, {"textDocument": {"uri": "file:///a\0.x"}}):
        for method in ("didOpen", "didChange", "didSave", "didClose"):
            client.notify(f"textDocument/{method}", params)
    client.edit("a.x", "BAD")
    client.sees("a.x", "BAD")


def test_nesting_within_the_limit_passes(world, server):
    server.handlers["x/echo"] = lambda _, params: params
    value = json.loads("[" * 500 + "]" * 500)
    assert world.lsp(server=server).call("x/echo", value) == value


@pytest.mark.parametrize(
    "data",
    [
        b"Content-Length: x\r\n\r\n",
        b"Other: 1\r\n\r\n",
        b"a" * MAX_HEADER,
        b"Content-Length: %d\r\n\r\n" % (MAX_FRAME + 1),
        b'{"id": 1}\n',
        b"Content-Length: 9\r\n\r\n{",
    ],
    ids=range(6),
)
@pytest.mark.parametrize("first", [True, False])
def test_broken_framing_ends_with_one_line(world, server, mode, data, first):
    client = world.spawn(mode, server=server) if first else world.lsp(mode, server=server)
    client.write(data)
    code, stderr = client.end()
    assert code == 2
    assert stderr.startswith("pull2push: broken framing on stdin: ")
    assert stderr.count("\n") == 1


@pytest.mark.parametrize(
    "body", [b'{"id": %d, "result": [oops', b'{"id": %d}', b'{"result": {"id": 0, "x": NaN}, "id": %d}']
)
def test_a_malformed_reply_still_answers_its_request(world, server, body):
    server.handlers["x/ask"] = lambda *_: SILENT
    client = world.lsp(server=server)
    id = client.request("x/ask")
    process = server.process()
    process.send(body % process.expect("x/ask")["id"])
    assert "malformed" in client.reply_to(id)["error"]["message"]


def test_a_request_before_initialize_is_refused(world, server, mode):
    client = world.spawn(mode, server=server)
    assert client.reply_to(client.request("textDocument/hover", client.at("a.x")))["error"]["code"] == -32002
    client.initialize().edit("a.x", "BAD")
    client.sees("a.x", "BAD")


@pytest.mark.parametrize("shutdown", [True, False])
def test_a_whole_conversation_sent_at_once_is_answered(world, server, mode, shutdown):
    client = world.spawn(mode, server=server)
    ids = [client.request("initialize", {"rootUri": world.root.as_uri(), "capabilities": {}})]
    client.edit("a.x", "text")
    ids += [client.request("textDocument/hover", client.at("a.x"))]
    ids += [client.request("shutdown")] if shutdown else []
    client.notify("exit")
    assert client.end() == (0 if shutdown else 1, "")
    assert [message["id"] for message in client.received if "result" in message] == ids


def test_a_buffer_with_bytes_that_are_not_utf_8_is_checked(world, server):
    client = world.lsp(server=server)
    item = {"uri": client.uri("a.x"), "version": 1, "text": "BAD caf@"}
    body = json.dumps({"method": "textDocument/didOpen", "params": {"textDocument": item}})
    client.send(body.encode().replace(b"caf@", b"caf\xe9"))
    client.sees("a.x", "BAD caf?")


def test_one_large_message_is_not_taken_for_a_peer_that_stopped_reading(world, server):
    server.handlers[PULL] = lambda process, params: full(str(len(server.text(process, params))))
    client = world.lsp(server=server)
    client.open("a.x", "a" * (size := MAX_BACKLOG + 2**20))
    client.sees("a.x", str(size))
    assert len(server.processes) == 1


def test_what_a_server_may_say_while_it_initializes_is_not_held_back(world, server):
    server.handlers["initialize"] = lambda *_: SILENT
    client = world.spawn(server=server)
    id = client.request("initialize", {"capabilities": {}, "workDoneToken": "start"})
    process = wait_until(lambda: server.processes)[0]
    request = process.expect("initialize")
    client.handlers["window/showMessageRequest"] = lambda *_: {"title": "yes"}
    process.work("other", "begin")
    process.work("start", "begin")
    assert process.call("window/showMessageRequest", {"type": 3, "message": "go?"}) == {"title": "yes"}
    assert [params["token"] for params in client.all("$/progress")] == ["start"]
    process.answer(request, {"capabilities": {}})
    client.reply_to(id)
    process.crash()
    client.open("a.x", "")
    assert "workDoneToken" not in wait_until(lambda: server.processes[1:])[0].expect("initialize")["params"]


def test_a_server_waits_for_its_settings_while_another_starts(world):
    quick, slow = world.scripted(), world.scripted()
    slow.handlers["initialize"] = lambda *_: SILENT
    world.enable({"quick": quick, "slow": slow})
    client = world.spawn()
    client.handlers["workspace/configuration"] = lambda *_: ["the user's"]
    client.request("initialize", {"rootUri": world.root.as_uri(), "capabilities": ABLE})
    assert quick.process().call("workspace/configuration", {"items": [{"section": "a"}]}) == ["the user's"]


def test_a_client_is_not_asked_to_send_each_change_twice(world, server):
    able = {name: {"dynamicRegistration": True} for name in ("synchronization", "formatting")}
    client = world.lsp(server=server, capabilities={"textDocument": able})
    server.process().register("sync", "textDocument/didChange", syncKind=2)
    server.process().register("format", "textDocument/formatting")
    assert client.expect("client/registerCapability")["params"]["registrations"][0]["id"] == "format"


def test_an_edit_that_cannot_be_made_is_said(world, server):
    client = world.lsp(server=server)
    client.open("a.x", "text")
    client.change("a.x", "", range={"start": {"line": 0, "character": 2}, "end": {"line": 0, "character": 1}})
    assert "ends before it starts" in client.expect("window/showMessage")["params"]["message"]
