"""The connection to TypeScript's API, against a socket that the test plays."""

import sys
import tempfile
from types import SimpleNamespace

import anyio
import pytest

from pull2push.languages.typescript.api import session
from pull2push.wire.messages import RpcError


@pytest.mark.skipif(sys.platform == "win32", reason="uses a Unix socket")
def test_a_compiler_killed_inside_a_reply_only_fails_the_call(tmp_path, monkeypatch):
    async def call(*_):
        return {"pipe": f"{folder}/api"}

    async def main():
        listener = await anyio.create_unix_listener(f"{folder}/api")
        async with listener, session(SimpleNamespace(call=call)) as api:
            async with await listener.accept() as peer:
                await peer.receive()
                await peer.send(b"Content-Length: 100\r\n\r\n{")
                await peer.send_eof()
                with pytest.raises(RpcError, match="ended"):
                    await api.names(1, 1)
            await anyio.wait_all_tasks_blocked()

    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path))
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(main)
