"""Reaching the hub, and starting it if need be.

Every hook call runs this, so it imports next to nothing: `socket` and `json` would double its time.
A connection opens with a marshalled greeting, which is safe between one user's processes of one build.
"""

from __future__ import annotations

import _socket
import marshal
import os
import sys
import time

from pull2push.hub import address
from pull2push.wire.framing import Frames, FramingError, frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

HUB_MODULE = "pull2push.hub.start"
GREETING_SECONDS = 10
_START_SECONDS = 20
_RESPAWN_SECONDS = 1
_PATHS = ("PULL2PUSH_HOME", "PULL2PUSH_LOG")


class Connection:
    def __init__(
        self, receive: Callable[[int], bytes], send: Callable[[bytes], object], close: Callable[[], None]
    ):
        self._receive, self._send, self.close = receive, send, close
        self.set_timeout: Callable[[float | None], None] = lambda _: None
        self._frames = Frames()

    def send(self, body: bytes) -> None:
        self._send(frame(body))

    def receive(self) -> bytes | None:
        """The next message, or None once the hub has gone."""
        while (body := next(self._frames, None)) is None:
            try:
                data = self._receive(1 << 16)
            except ConnectionError:
                return None
            if not data:
                return None
            self._frames.feed(data)
        return body

    def replies(self) -> Iterator[dict[str, Any]]:
        while body := self.receive():
            yield marshal.loads(body)


def greeting(kind: str, request: dict[str, Any]) -> dict[str, Any]:
    try:
        cwd = os.getcwd()
    except OSError:  # it was deleted
        cwd = os.path.expanduser("~")
    return {"kind": kind, "pid": os.getppid(), "cwd": cwd, "env": dict(os.environ), **request}


def connect(kind: str, request: dict[str, Any]) -> Connection:
    """A connection to the hub or, where there can be none, to an engine in this process."""
    hello = greeting(kind, request)
    try:
        stem = address.stem()
        return dial(stem, hello) or _start(stem, hello)
    except TimeoutError:
        raise
    except OSError:
        from pull2push.hub.local import serve_in_process

        return Connection(*serve_in_process(hello))


def dial(stem: str, hello: dict[str, Any], seconds: float = GREETING_SECONDS) -> Connection | None:
    """None if no hub listens there."""
    is_loopback = sys.platform == "win32" or os.path.exists(f"{stem}.port")
    socket = _socket.socket(vars(_socket)["AF_INET" if is_loopback else "AF_UNIX"])  # Windows lacks one
    try:
        socket.settimeout(seconds)
        connection = Connection(socket.recv, socket.sendall, socket.close)
        connection.set_timeout = socket.settimeout
        if is_loopback:
            with open(f"{stem}.port", "rb") as file:
                port, ours, theirs = file.read().split()
            socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            socket.connect(("127.0.0.1", int(port)))
            socket.sendall(ours)
            # The port of a dead hub may be anybody's now, and the greeting holds the environment.
            if connection.receive() != theirs:
                raise ConnectionRefusedError
        else:
            socket.connect(f"{stem}.sock")
        connection.send(marshal.dumps(hello))
        if connection.receive() is None:  # it was just leaving
            raise ConnectionRefusedError
        socket.settimeout(None)
    except (FileNotFoundError, ConnectionError, BlockingIOError, FramingError, ValueError):
        socket.close()
        return None
    except OSError:
        socket.close()
        raise
    return connection


def _start(stem: str, hello: dict[str, Any]) -> Connection:
    import subprocess

    # The hub has another working folder.
    env = os.environ | {
        n: os.path.abspath(os.path.expanduser(v)) for n, v in os.environ.items() if v and n in _PATHS
    }
    deadline = time.monotonic() + _START_SECONDS
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    while time.monotonic() < deadline:
        with subprocess.Popen(
            [sys.executable, "-m", HUB_MODULE, stem], cwd=os.path.dirname(stem), env=env,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            start_new_session=True, creationflags=flags,
        ) as child:  # fmt: skip
            assert child.stdout
            # One line says that some hub has the lock. None comes in a sandbox or on a full disk.
            started = child.stdout.readline()
            if sys.platform == "win32":
                child.returncode = 0  # there the child is the hub itself, and must not be waited for
        if not started:
            raise OSError("the hub could not start")
        # The lock may have been with a hub that is leaving, and then another must be started.
        again = time.monotonic() + _RESPAWN_SECONDS
        while time.monotonic() < again:
            if connection := dial(stem, hello):
                return connection
            time.sleep(0.005)
    raise TimeoutError(f"the hub did not start in {_START_SECONDS} s")
