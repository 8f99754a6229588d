"""The connection to TypeScript's API, against a socket that the test plays."""

import json
import sys
import tempfile
from types import SimpleNamespace

import anyio
import pytest

from pull2push.languages.typescript import api as api_module
from pull2push.languages.typescript import self_test
from pull2push.wire.framing import Frames, frame
from pull2push.wire.messages import RpcError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a Unix socket")


@pytest.fixture
def connected(tmp_path, monkeypatch):
    """Runs a function of the API and of the server's end of its socket."""

    async def call(*_):
        return {"pipe": f"{folder}/api"}

    async def main(action):
        listener = await anyio.create_unix_listener(f"{folder}/api")
        async with listener, api_module.session(SimpleNamespace(call=call)) as api:
            async with await listener.accept() as peer:
                await peer.receive()
                await action(api, peer)
            await anyio.wait_all_tasks_blocked()

    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path))
    with tempfile.TemporaryDirectory() as folder:
        yield lambda action: anyio.run(main, action)


async def answer(peer, results):
    """Answer every request with the result for its method."""
    frames = Frames()
    async for data in peer:
        frames.feed(data)
        for request in map(json.loads, frames):
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"])}
            await peer.send(frame(json.dumps(reply).encode()))


def test_a_compiler_killed_inside_a_reply_only_fails_the_call(connected):
    async def action(api, peer):
        await peer.send(b"Content-Length: 100\r\n\r\n{")
        await peer.send_eof()
        with pytest.raises(RpcError, match="ended"):
            await api.names(1, 1)

    connected(action)


def test_a_call_without_an_answer_ends_the_use_of_the_api(connected, monkeypatch):
    async def action(api, _):
        monkeypatch.setattr(api_module, "_SECONDS", 0.01)
        with pytest.raises(RpcError, match="did not answer getSourceFileNames"):
            await api.names(1, 1)
        assert api.broken

    connected(action)


def test_an_error_inside_a_batch_is_an_error(connected):
    async def action(api, peer):
        responses = [{"result": []}, {"result": [], "error": "no such file"}]
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(answer, peer, {"batchRequests": {"responses": responses}})
            with pytest.raises(RpcError, match="no such file"):
                await api.batch([("one", {}), ("other", {})]).results()
            tasks.cancel_scope.cancel()

    connected(action)


def test_an_api_that_finds_no_error_fails_the_self_test(connected):
    async def action(api, peer):
        config = "/pull2push-self-test/tsconfig.json"
        project = {"id": "p", "handle": 1, "parsedCommandLine": {}, "configFileName": config}
        results = {"createSnapshot": {"snapshot": 1, "projects": [project]}, "getSourceFileNames": []}
        results["batchRequests"] = {"responses": [{"result": []}] * 2}
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(answer, peer, results)
            assert not await self_test.passes(api)
            tasks.cancel_scope.cancel()

    connected(action)
