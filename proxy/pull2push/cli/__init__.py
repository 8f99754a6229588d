"""Arguments and output. Each command is a module here with `arguments(parser)` and `run(args) -> int`."""

import os
import sys

from pull2push import __version__
from pull2push.home import UserError

COMMANDS = {
    "lsp": "serve a language server on stdio, with its diagnostics pushed",
    "hook": "answer a coding agent's hook event from stdin",
    "check": "print the errors in changed files and in what they affect",
    "mcp": "serve MCP on stdio",
    "serve": "serve MCP and LSP over HTTP, SSE and WebSocket",
    "setup": "install into your coding agents",
    "doctor": "plant an error, get it back, and check the installation",
    "uninstall": "undo setup",
    "status": "show the hub's clients and backends",
    "stop": "end the hub",
    "trust": "let this project's configuration and executables run",
    "config": "show or import configuration",
}


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Windows would give a pipe its legacy code page. A terminal may lack a character of a file's name.
        encoding = None if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(_run(sys.argv[1:]))
    except UserError as error:
        print(f"pull2push: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as in `pull2push check | head`
        os._exit(141)
    except KeyboardInterrupt:
        sys.exit(130)


def _leave_at_once() -> int:
    """Python's tidying up is a tenth of a hook's time. Only an engine in this process needs it."""
    if "pull2push.hub.local" not in sys.modules:
        sys.stdout.flush()
        os._exit(0)
    return 0


def _run(words: list[str]) -> int:
    if words[:1] in ([], ["hook"]):
        from pull2push.cli import hook

        if hook.answered(words):
            return _leave_at_once()
    import argparse
    from importlib import import_module

    parser = argparse.ArgumentParser(prog="pull2push", description=sys.modules["pull2push"].__doc__)
    parser.add_argument("--version", action="version", version=f"pull2push {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{name}")
            module.arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    return int(args.run(args))
