"""Which compiler runs in this project, and whether an error gets from it to each kind of client."""

import os
from collections.abc import Iterator

from pull2push.config import launch
from pull2push.config.load import Config
from pull2push.doctor import sample, self_test
from pull2push.engine import registry
from pull2push.home import UserError
from pull2push.install.result import Result, edit, fail, unset, word


def examine(project: str, config: Config) -> Iterator[Result]:
    server, env = config.servers["typescript"], os.environ
    compiler = registry.default_compiler()
    origin, mend = _choice(config)
    try:
        chosen = compiler.resolve(server, project, env, trusted=config.trusted)
    except UserError as error:
        yield fail("compiler", error, mend)
        return
    if not chosen and not compiler.installed():
        if server.name not in config.enabled:
            yield Result("note", "compiler", "TypeScript is not enabled, so no error was planted.")
            return
        yield Result("note", "compiler", f"Installing a private TypeScript {compiler.VERSION} with npm.")
    try:
        command = chosen or (compiler.install(env), *server.command[1:])
    except UserError as error:
        yield fail("compiler", error, "pull2push doctor, once `npm view typescript version` works")
        return
    if not chosen:
        origin, mend = "the private copy", f"rm {word(command[0])}; pull2push doctor"
    with sample.scratch(command) as folder:
        inner = launch.environment(server, project, env, trusted=config.trusted)
        try:
            bare = self_test.bare(folder, command, inner)
        except UserError as error:
            yield fail("compiler", f"{command[0]}, {origin}, does not serve LSP: {error}", mend)
            return
        yield Result("ok", "compiler", f"TypeScript {bare.version}, {origin}: {command[0]}")
        yield Result("ok", "planted", sample.PLANTED)
        yield _need(pushes=bare.pushed is not None)
        yield from self_test.through_pull2push(folder, inner)


def _choice(config: Config) -> tuple[str, str]:
    """Who chose the compiler, if it is not the private one, and how to mend that choice."""
    for path, layer in reversed(config.layers.items()):
        if "command" in layer["servers"].get("typescript", {}):
            return f"chosen in {path}", edit(path)
    if os.environ.get("PULL2PUSH_TSC"):
        return "chosen by PULL2PUSH_TSC", unset("PULL2PUSH_TSC")
    return "the project's own", "npm install"


def _need(*, pushes: bool) -> Result:
    if pushes:
        text = "It now pushes its errors by itself, so an editor no longer needs the adapter."
        return Result("note", "bare server", f"{text} Agents still gain from the hook and MCP.")
    return Result("ok", "bare server", "It pushed nothing, so it still needs the adapter.")
