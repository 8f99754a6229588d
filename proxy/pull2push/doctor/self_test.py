"""Planting an error, and getting it back from the bare compiler, `lsp`, `hook` and `mcp`."""

import json
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path

import anyio

from pull2push.doctor.editor import SampleEditor
from pull2push.doctor.sample import CALLER, CODE, EDITED, PATIENCE_SECONDS, Sample
from pull2push.home import UserError
from pull2push.install.launcher import started_by
from pull2push.install.result import Result, fail

_SELF = started_by(sys.executable)
# After an edit to the warm sample, a pull takes a few milliseconds. This leaves a push room for a debounce.
_BARE_SECONDS = 0.75


def is_sandboxed() -> bool:
    """Whether sockets are forbidden. Neither a hub nor the clients' own commands work then."""
    try:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.send(b".")
    except PermissionError:
        return True
    return False


def bare(folder: Path, compiler: Sequence[str], env: Mapping[str, str]) -> SampleEditor:
    """The same edit with no proxy. Raises UserError if the compiler does not serve LSP."""
    editor = SampleEditor(Sample(folder / "bare"))
    _run(lambda: editor.run(compiler, env, _BARE_SECONDS))
    return editor


def through_pull2push(folder: Path, env: Mapping[str, str]) -> Iterator[Result]:
    for name, ask in (("lsp", _lsp), ("hook", _hook), ("mcp", _mcp)):
        yield _verdict(name, ask, Sample(folder / name), env)


def _verdict(
    name: str,
    ask: Callable[[Sample, Mapping[str, str]], Awaitable[str]],
    sample: Sample,
    env: Mapping[str, str],
) -> Result:
    try:
        answer = _run(lambda: ask(sample, env)) or ""
        for line in answer.splitlines():
            if line.startswith(CALLER) and f" error TS{CODE}: " in line:
                return Result("ok", name, line, milliseconds=sample.milliseconds)
        cause = f"its answer was: {answer or 'nothing'}"
    except UserError as error:
        cause = str(error)
    debug = '$env:PULL2PUSH_LOG="debug.log";' if sys.platform == "win32" else "PULL2PUSH_LOG=debug.log"
    return fail(
        name, f"The planted error did not come back; {cause}", f"{debug} pull2push doctor, and read that log"
    )


def _run(job: Callable[[], Awaitable[str | None]]) -> str | None:
    async def bounded() -> str | None:
        with anyio.fail_after(PATIENCE_SECONDS):
            return await job()

    try:
        return anyio.run(bounded)
    except TimeoutError as error:
        raise UserError(f"it did not answer in {PATIENCE_SECONDS} s") from error
    except Exception as error:  # whatever goes wrong in a trial is its finding
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise UserError(str(cause) or repr(cause)) from error


async def _lsp(sample: Sample, env: Mapping[str, str]) -> str:
    editor = SampleEditor(sample)
    await editor.run([*_SELF, "lsp"], env, PATIENCE_SECONDS / 2)
    if not (item := editor.pushed):
        return ""
    start = item.range.start
    return f"{CALLER}:{start.line + 1}:{start.character + 1} error TS{item.code}: {item.message}"


async def _hook(sample: Sample, env: Mapping[str, str]) -> str:
    async def step(tool: str) -> bytes:
        call = {"tool_name": tool, "tool_input": {"file_path": str(sample.root / EDITED)}}
        event = {"hook_event_name": "PostToolUse", "session_id": "doctor", "cwd": str(sample.root), **call}
        given = json.dumps(event).encode()
        done = await anyio.run_process([*_SELF, "hook"], input=given, cwd=sample.root, env=env, check=False)
        if done.returncode or done.stderr:
            raise UserError(f"`pull2push hook` said: {(done.stdout + done.stderr).decode(errors='replace')}")
        return done.stdout

    await step("Read")
    # A harmless edit waits for the server to start, which a Read does not.
    (sample.root / EDITED).write_bytes(f"{sample.text(EDITED)}\n".encode())
    await step("Write")
    sample.plant()
    answer = json.loads(await step("Write") or "{}")
    sample.lap("edit")
    return str(answer.get("hookSpecificOutput", {}).get("additionalContext", ""))


async def _mcp(sample: Sample, env: Mapping[str, str]) -> str:
    from mcp import Client, StdioServerParameters
    from mcp.types import TextContent

    sample.lap("start")  # that import is not the server's time
    server = StdioServerParameters(command=_SELF[0], args=[*_SELF[1:], "mcp"], env=dict(env), cwd=sample.root)
    async with Client(server) as client:
        await client.call_tool("diagnostics", {"files": [CALLER]})
        sample.plant()
        result = await client.call_tool("diagnostics", {"files": [CALLER]})
        sample.lap("edit")
    return "\n".join(part.text for part in result.content if isinstance(part, TextContent))
