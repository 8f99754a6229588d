"""A child's process tree, which ends with this process however that ends."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass

import anyio

from pull2push.home import UserError
from pull2push.transport.link import GONE
from pull2push.transport.pipes import Pipes

# For `creationflags`: on Windows a child would otherwise open a console window.
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
CORES = os.cpu_count() or 1
_STDERR_KEPT = 2000
_POLL_SECONDS = 0.5
_NICENESS = 5


class Child:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self.pid = process.pid
        self.stream = Pipes(process.stdout.fileno(), process.stdin.fileno())
        self._errors = Pipes(process.stderr.fileno(), process.stdin.fileno())
        self._stderr = b""

    async def read_stderr(self) -> None:
        with contextlib.suppress(*GONE):
            async for data in self._errors:
                self._stderr = (self._stderr + data)[-_STDERR_KEPT:]

    async def exited(self, poll_seconds: float = _POLL_SECONDS) -> None:
        """A descendant can keep the pipes open, so their end is not the only sign."""
        while self._process.poll() is None:
            await anyio.sleep(poll_seconds)

    async def output(self) -> "Output":
        """Give it no input, and take all that it prints."""
        assert self._process.stdin
        self._process.stdin.close()
        texts: dict[Pipes, str] = {}

        async def read(stream: Pipes) -> None:
            data = b"".join([chunk async for chunk in stream])
            texts[stream] = data.decode(errors="replace").replace("\r\n", "\n")

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read, self.stream)
            tasks.start_soon(read, self._errors)
        await self.exited(0.001)
        return Output(self._process.returncode, texts[self.stream], texts[self._errors])

    async def last_words(self) -> str:
        """How the process ended, and the end of its stderr."""
        with anyio.move_on_after(0.5):
            await self.exited(0.005)
            await anyio.sleep(0.005)
        code = self._process.poll()
        how = "stopped answering" if code is None else f"exited with code {code}"
        said = self._stderr.decode(errors="replace").strip()[-600:]
        return f"{how}: {said}" if said else how


@contextlib.asynccontextmanager
async def spawn(command: Sequence[str], cwd: str, env: Mapping[str, str]) -> AsyncIterator[Child]:
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0,
        start_new_session=True, creationflags=NO_WINDOW,
    )  # fmt: skip
    with process, contextlib.ExitStack() as cleanup:
        cleanup.callback(process.kill)
        cleanup.callback(_guard(process.pid))
        yield Child(process)


@dataclass(frozen=True)
class Output:
    code: int
    stdout: str
    stderr: str


async def run(
    command: Sequence[str], cwd: str, env: Mapping[str, str], seconds: float, *, background: bool = False
) -> Output:
    """Run a command to its end. Cancelling this ends its whole process tree. Raises UserError."""
    shown = " ".join([os.path.basename(command[0]), *command[1:3]])
    try:
        async with spawn(command, cwd, env) as child:
            if background:
                _lower_priority(child.pid)
            with anyio.move_on_after(seconds):
                return await child.output()
    except OSError as error:
        raise UserError(f"could not run `{shown}`: {error}") from None
    raise UserError(f"`{shown}` did not end in {seconds:g} s")


def _lower_priority(pid: int) -> None:
    import psutil

    with contextlib.suppress(psutil.Error):
        psutil.Process(pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))


def descendants(pid: int) -> list[int]:
    import psutil

    with contextlib.suppress(psutil.Error):
        return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    return []


def memory_mb(pid: int, *, tree: bool = True) -> float:
    """The resident memory of a process, with its descendants if `tree`."""
    import psutil

    total = 0
    for member in [pid, *(descendants(pid) if tree else ())]:
        with contextlib.suppress(psutil.Error):
            total += psutil.Process(member).memory_info().rss
    return round(total / 2**20, 1)


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    def _guard(pid: int) -> Callable[[], object]:
        """Put the process in a job, which Windows ends when its last handle closes."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with KILL_ON_JOB_CLOSE in its LimitFlags.
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))(0, 0, 0, 0, 0x2000)
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        process = wintypes.HANDLE(kernel.OpenProcess(0x0101, False, pid))  # SET_QUOTA and TERMINATE
        kernel.AssignProcessToJobObject(job, process)
        kernel.CloseHandle(process)
        return lambda: kernel.CloseHandle(job)

    def alive(pid: int) -> bool:
        import psutil

        return psutil.pid_exists(pid)

else:

    def _guard(pid: int) -> Callable[[], object]:
        """Start a shell that kills the process group when its stdin closes, as it does even on SIGKILL."""
        guard = subprocess.Popen(
            ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"', str(pid)], cwd="/", start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        )  # fmt: skip

        def end() -> None:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            with guard:
                guard.kill()

        return end

    def alive(pid: int) -> bool:
        try:
            os.kill(pid, 0)
        except (OSError, OverflowError) as error:
            return isinstance(error, PermissionError)
        return True
