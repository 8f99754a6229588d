"""`pull2push hook`. However it is started, it exits with 0: most agents take 2 as an order to block."""

from __future__ import annotations

import os
import sys

from pull2push.hub import relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

MAX_EVENT = 64 * 1024 * 1024
_SPARE_SECONDS = 3
_BARE_SECONDS = 2


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--server", action="append", default=[], metavar="NAME", help="check with this server")
    add("--client", metavar="NAME", help="the agent that this hook is installed in")


def run(args: argparse.Namespace) -> int:
    _answer(_read(), args.server, args.client)
    return 0


def answered(words: list[str]) -> bool:
    """Whether this command line was a hook's. It is read without argparse, which takes as long as a check."""
    if not words:
        # Some agents drop the `args` of a hook that was written for another.
        if is_hook := _has_event():
            _answer(_read(), [], None)
        return is_hook
    if "-h" in words or "--help" in words:
        return False
    event = _read()
    options: dict[str, list[str]] = {"--server": [], "--client": []}
    rest = (part for word in words[1:] for part in word.split("=", 1))
    for option in rest:
        value = next(rest, None)
        if option not in options or value is None:
            _apologise(event, None, f"its command has a wrong option, {option}. See `pull2push hook --help`.")
            return True
        options[option].append(value)
    _answer(event, options["--server"], next(reversed(options["--client"]), None))
    return True


def _has_event() -> bool:
    import io
    import threading

    if sys.stdin is None or sys.stdin.isatty():
        return False
    # A pipe may stay open and silent. The reader has a stream of its own, as Python locks stdin at its exit.
    stream = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    start: list[bytes] = []
    reader = threading.Thread(target=lambda: start.append(stream.peek()), daemon=True)
    reader.start()
    reader.join(_BARE_SECONDS)
    if is_event := bool(start) and start[0].lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{"):
        sys.stdin = io.TextIOWrapper(stream)
    return is_event


def _read() -> bytes:
    return sys.stdin.buffer.read(MAX_EVENT + 1) if sys.stdin else b""


def _answer(event: bytes, names: list[str], client: str | None) -> None:
    if os.environ.get("TSGO_PULL_TO_PUSH") == "0":
        return
    try:
        answer = _ask(event, names, client)
    except Exception as error:
        answer = {"error": f"its hub did not answer ({error!r}). `pull2push stop` ends a hub that hangs."}
    if "error" in answer:
        _apologise(event, client, answer["error"])
    else:
        sys.stdout.write(answer["output"])


def _ask(event: bytes, names: list[str], client: str | None) -> dict[str, str]:
    if len(event) > MAX_EVENT:
        return {"error": f"the event is larger than {MAX_EVENT >> 20} MB"}
    for _ in range(2):  # if the hub dies, the next one finds what was written from the files' times
        connection = relay.connect("hook", {"event": event, "names": names, "client": client})
        connection.set_timeout(relay.GREETING_SECONDS)
        for reply in connection.replies():
            if "patience" not in reply:
                return reply
            connection.set_timeout(reply["patience"] + _SPARE_SECONDS)
    return {"error": "its hub ended twice during the check"}


def _apologise(event: bytes, client: str | None, cause: str) -> None:
    import re

    from pull2push import clients
    from pull2push.home import UserError

    text = f"pull2push could not check: {cause}"
    # An event that was cut short is no JSON, and its name is enough to answer it.
    if len(event) > MAX_EVENT and (name := re.search(rb'"hook_event_name"\s*:\s*"[\w.]+"', event)):
        event = b"{%s}" % name[0]
    try:
        output = clients.receive(event, os.environ, client if client in clients.NAMES else None).failure(text)
    except UserError:
        output = ""
    print(output or text, file=sys.stdout if output else sys.stderr)
