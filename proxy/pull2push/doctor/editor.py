"""A client that only listens for diagnostics, as Claude Code and older editors do."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

import anyio
from lsprotocol import converters
from lsprotocol import types as lsp

from pull2push.config.presets import PRESETS
from pull2push.doctor.sample import CALLER, CODE, EDITED, Sample
from pull2push.home import UserError
from pull2push.transport.link import Link
from pull2push.transport.process import spawn
from pull2push.wire import messages
from pull2push.wire.framing import FramingError
from pull2push.wire.messages import Message, RpcError
from pull2push.wire.uris import to_key, to_uri

_converter = converters.get_converter()


class SampleEditor:
    def __init__(self, sample: Sample) -> None:
        self._sample, self._arrived = sample, anyio.Event()
        self.version: str | None = None  # The server's.
        self.pushed: lsp.Diagnostic | None = None  # The planted error.

    async def run(self, command: Sequence[str], env: Mapping[str, str], seconds: float) -> None:
        """Plant the error, and wait this long for the server to push it."""
        async with spawn(command, str(self._sample.root), env) as child, anyio.create_task_group() as tasks:
            self._link = Link("the server", child.stream)
            tasks.start_soon(child.read_stderr)
            tasks.start_soon(self._listen)
            try:
                await self._open()
                await self._edit(seconds)
            except RpcError as error:
                raise UserError(f"it {await child.last_words()}" if self._link.closed else error) from error
            # Unlike a kill, this lets the proxy end its backend before the sample is deleted.
            with anyio.move_on_after(5), contextlib.suppress(RpcError):
                await self._link.call(lsp.SHUTDOWN)
                self._link.notify(messages.call(lsp.EXIT))
                await child.exited(0.005)
            tasks.cancel_scope.cancel()

    async def _open(self) -> None:
        pushes = lsp.TextDocumentClientCapabilities(
            publish_diagnostics=lsp.PublishDiagnosticsClientCapabilities()
        )
        hello = lsp.InitializeParams(
            capabilities=lsp.ClientCapabilities(text_document=pushes),
            process_id=os.getpid(),
            root_uri=self._uri(""),
            initialization_options=PRESETS["typescript"].initialization_options,
        )
        # Only this much is read, as lsprotocol refuses capabilities that are newer than itself.
        info = (await self._link.call(lsp.INITIALIZE, _converter.unstructure(hello))).get("serverInfo")
        self.version = info and _converter.structure(info, lsp.ServerInfo).version
        self._notify(lsp.INITIALIZED, lsp.InitializedParams())
        for name in (EDITED, CALLER):
            item = lsp.TextDocumentItem(self._uri(name), "typescript", 1, self._sample.text(name))
            self._notify(lsp.TEXT_DOCUMENT_DID_OPEN, lsp.DidOpenTextDocumentParams(item))
        # Its answer shows that the project is loaded.
        hover = lsp.HoverParams(lsp.TextDocumentIdentifier(self._uri(CALLER)), lsp.Position(0, 10))
        await self._link.call(lsp.TEXT_DOCUMENT_HOVER, _converter.unstructure(hover))

    async def _edit(self, seconds: float) -> None:
        self._sample.plant()
        change = lsp.DidChangeTextDocumentParams(
            lsp.VersionedTextDocumentIdentifier(version=2, uri=self._uri(EDITED)),
            [lsp.TextDocumentContentChangeWholeDocument(self._sample.text(EDITED))],
        )
        self._notify(lsp.TEXT_DOCUMENT_DID_CHANGE, change)
        with anyio.move_on_after(seconds):
            await self._arrived.wait()
        self._sample.lap("edit")

    async def _listen(self) -> None:
        with contextlib.suppress(FramingError):  # the open request fails, and that is reported
            await self._link.run(self._handle)

    def _handle(self, message: Message) -> None:
        if message.id is not None:
            self._link.reply(message.id, messages.success())
        elif message.method == lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS:
            params = _converter.structure(message.params(dict), lsp.PublishDiagnosticsParams)
            for item in params.diagnostics:
                if item.code == CODE and to_key(params.uri) == to_key(self._uri(CALLER)):
                    self.pushed = item
                    self._arrived.set()

    def _notify(self, method: str, params: Any) -> None:
        self._link.notify(messages.call(method, _converter.unstructure(params)))

    def _uri(self, name: str) -> str:
        return to_uri(str(self._sample.root / name))
