from __future__ import annotations

import os
import sys

from pull2push.hub import relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

MAX_EVENT = 64 * 1024 * 1024
_SPARE_SECONDS = 3


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server", action="append", default=[], metavar="NAME", help="check with this server"
    )


def run(args: argparse.Namespace | None) -> int:
    """Always 0: any other exit code would fail the agent's edit or be shown as the client's fault."""
    event = sys.stdin.buffer.read(MAX_EVENT + 1)
    if os.environ.get("TSGO_PULL_TO_PUSH") == "0":
        return 0
    try:
        answer = _ask(event, args.server if args else [])
    except Exception as error:
        answer = {"error": f"its hub did not answer ({error!r})"}
    sys.stdout.write(_apology(event, answer["error"]) if "error" in answer else answer["output"])
    return 0


def _ask(event: bytes, names: list[str]) -> dict[str, str]:
    if len(event) > MAX_EVENT:
        return {"error": f"the event is larger than {MAX_EVENT >> 20} MB"}
    for _ in range(2):  # if the hub dies, the next one finds what was written from the files' times
        connection = relay.connect("hook", {"event": event, "names": names})
        connection.set_timeout(relay.GREETING_SECONDS)
        for reply in connection.replies():
            if "patience" not in reply:
                return reply
            connection.set_timeout(reply["patience"] + _SPARE_SECONDS)
    return {"error": "its hub ended twice during the check"}


def _apology(event: bytes, cause: str) -> str:
    import re

    from pull2push.clients import output

    text = f"pull2push could not check: {cause}"
    # Not parsed, as the event may be cut short.
    if name := re.search(rb'"hook_event_name"\s*:\s*"(\w+)"', event):
        return output.context(name[1].decode(), text)
    print(text, file=sys.stderr)
    return ""
