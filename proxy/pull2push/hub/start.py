"""Becoming the hub: the lock, then the socket, and only then the slow imports."""

import contextlib
import os
import socket
import sys

from pull2push.hub import address

_BACKLOG = 256


def main(stem: str) -> None:
    from filelock import FileLock, Timeout

    lock = FileLock(f"{stem}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("taken")
        return
    with open(f"{stem}.pid", "w", encoding="ascii") as file:  # for `stop`, should this process hang
        print(os.getpid(), file=file)
    listener, secrets = _listen(stem)
    print("listening", flush=True)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    from pull2push.hub import server

    server.main(listener, secrets, stem + (".port" if secrets else ".sock"))


def _listen(stem: str) -> tuple[socket.socket, tuple[bytes, bytes] | None]:
    if sys.platform != "win32" and not address.loopback():
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{stem}.sock")  # whoever made it no longer has the lock
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(f"{stem}.sock")
        listener.listen(_BACKLOG)
        return listener, None
    listener = socket.create_server(("127.0.0.1", 0), backlog=_BACKLOG)
    theirs, ours = (os.urandom(address.SECRET_LENGTH // 2).hex().encode() for _ in range(2))
    with open(f"{stem}.new", "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(b"%d %b %b" % (listener.getsockname()[1], theirs, ours))
    os.replace(f"{stem}.new", f"{stem}.port")
    return listener, (theirs, ours)


if __name__ == "__main__":
    # Clients end their children's whole process tree, and the hub must outlive the one that started it.
    if sys.platform == "win32" or not os.fork():
        main(sys.argv[1])
    else:
        os._exit(0)
