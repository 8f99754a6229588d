import argparse
import os
import re
import secrets
import socket
import sys

from pull2push.config.load import load
from pull2push.config.read import read
from pull2push.config.roots import is_shared, project_root
from pull2push.home import UserError, folder

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_MIN_TOKEN = 16


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The token is PULL2PUSH_TOKEN or else the content of the token file, which is made if missing."
    )
    add = parser.add_argument
    add("folders", nargs="*", metavar="FOLDER", help="all that clients can reach (default: this folder)")
    add("--port", type=int, required=True, help="0 takes a free one")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--path", default="/mcp", help="the path of streamable HTTP (default: %(default)s)")
    add("--token-file", metavar="FILE", help="by default one among pull2push's own files")
    add("--allow-host", action="append", default=[], metavar="NAME", help="accept this Host; repeatable")
    add("--allow-origin", action="append", default=[], metavar="URL", help="accept this Origin; repeatable")
    add("--server", action="append", default=[], metavar="NAME", help="use this server; repeatable")
    add("--editor", action="store_true", help="LSP clients' unsaved text counts; it can import any file")


def run(args: argparse.Namespace) -> int:
    from pull2push.backend.client import Client
    from pull2push.hub import network

    folders = _folders(args.folders)
    # This refuses an unknown name before anything listens.
    Client("mcp", 0, folders[0], {}, args.server).servers(load(project_root(folders[0])))
    path, taken = "/" + args.path.strip("/"), (network.SSE, network.SSE_MESSAGES, network.LSP)
    if path in taken or not re.fullmatch(r"[\w./~-]+", path, re.ASCII):
        raise UserError(f"--path {args.path!r} is taken, or is not a path such as /mcp.")
    token, source = _token(args.token_file)
    address = args.host.strip("[]")
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, args.port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise UserError(f"could not listen on {args.host}, port {args.port}: {error}") from None
    # Accepted sockets inherit this. Without it a reply in two parts waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{address}]" if ":" in address else address
    hosts = [re.sub(r":\d+$", "", name.lower()) for name in (*_LOOPBACK, host, *args.allow_host)]
    origins = [origin.lower().rstrip("/") for origin in args.allow_origin]
    place = f"{host}:{listener.getsockname()[1]}"

    def announce() -> None:
        print(f"MCP      http://{place}{path}\nSSE      http://{place}{network.SSE}")
        print(f"LSP      ws://{place}{network.LSP}\ntoken    in {source}")
        print(*(f"folder   {each}" for each in folders), sep="\n", flush=True)
        if host not in _LOOPBACK:
            print("pull2push: traffic is not encrypted; put a TLS proxy in front.", file=sys.stderr)

    network.serve(
        listener, network.Options(folders, args.server, token, path, hosts, origins, args.editor), announce
    )
    return 0


def _folders(given: list[str]) -> list[str]:
    folders = [os.path.realpath(os.path.expanduser(each)) for each in given or ["."]]
    if not given and is_shared(folders[0]):
        raise UserError(f"{folders[0]} holds more than one project. Name the folders to serve.")
    if missing := [each for each in folders if not os.path.isdir(each)]:
        raise UserError(f"there is no folder {missing[0]}")
    return folders


def _token(file: str | None) -> tuple[str, str]:
    """The token, and where it is. Language servers do not inherit it."""
    token, source = os.environ.pop("PULL2PUSH_TOKEN", ""), "PULL2PUSH_TOKEN"
    if file or not token:
        source = os.path.abspath(os.path.expanduser(file or os.path.join(folder("state"), "serve-token")))
        try:
            if not os.path.lexists(source):
                os.makedirs(os.path.dirname(source), exist_ok=True)
                with open(source, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as new:
                    new.write(secrets.token_hex(32).encode())
        except OSError as error:
            raise UserError(f"could not write {source}: {error.strerror}") from None
        token = read(source) or ""
    if not re.fullmatch(rf"[!-~]{{{_MIN_TOKEN},}}", token := token.strip()):
        raise UserError(
            f"the token in {source} must be {_MIN_TOKEN} or more ASCII characters, with no space."
        )
    return token, source
