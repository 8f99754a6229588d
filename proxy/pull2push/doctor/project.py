"""The configuration, trust and servers of the project in the working folder."""

import os
from collections.abc import Iterator

from pull2push.config import trust
from pull2push.config.load import Config, load, project_file, user_file
from pull2push.config.roots import is_shared
from pull2push.config.server import Server
from pull2push.engine import detection, registry
from pull2push.home import UserError
from pull2push.hub import vouching
from pull2push.impact.parts import Part
from pull2push.install.result import Result, edit, fail, unset

_TRUST = "pull2push trust"


def examine(project: str, config: Config) -> Iterator[Result]:
    yield from _configuration(project, config)
    yield from _trust(project, config)
    for name in config.enabled:
        if name != "typescript":  # it gets a trial
            yield _server(config.servers[name], project, load(project).trusted)
    if not is_shared(project):
        parts = detection.describe(project, os.environ)
        yield from (_part(part, project) for part in parts)
        if not parts:
            yield Result("note", "detected", f"No project of a known kind was found in {project}.")


def _configuration(project: str, config: Config) -> Iterator[Result]:
    files = (project_file(project), trust.store_file())
    for mistake in config.errors:
        path = next((path for path in files if mistake.startswith(path)), user_file())
        yield fail("config", mistake, edit(path))
    try:
        config.idle_seconds(os.environ)
    except UserError as error:
        yield fail("config", error, unset("PULL2PUSH_IDLE_MINUTES"))
    if os.environ.get("TSGO_PULL_TO_PUSH") == "0":
        text = "TSGO_PULL_TO_PUSH=0 is set, so nothing is pulled and the hook is silent."
        yield fail("passthrough", text, unset("TSGO_PULL_TO_PUSH"))
    if config.feedback == "none":
        yield Result("note", "config", 'With feedback = "none", the hooks tell agents nothing.')
    if not config.errors:
        source = " and ".join(config.layers) or "the defaults"
        names = [*config.enabled, "whatever is detected"] if config.detects else config.enabled
        yield Result("ok", "config", f"Enabled by {source}: {', '.join(names) or 'no server'}.")


def _trust(project: str, config: Config) -> Iterator[Result]:
    if config.trusted:
        yield Result("ok", "trust", f"{project} is trusted.")
        return
    # The trial is over, and nothing from here on starts a program of the project.
    if (agents := vouching.on_record(project, os.environ)) and load(project).trusted:
        yield Result(
            "ok", "trust", f"{project} is trusted for the agents that you trust it in: {', '.join(agents)}."
        )
        return
    skipped = [
        registry.dialect_of(each).skipped(each, project, os.environ)
        for each in map(config.servers.__getitem__, config.enabled)
    ]
    notices = [notice for notice in (*config.notices, *skipped) if notice and notice not in config.errors]
    for notice in notices:
        yield Result("note", "trust", notice.removesuffix(trust.hint(project)).strip(), _TRUST)
    if not notices:
        yield Result("ok", "trust", f"{project} is not trusted, so none of its code runs.")


def _part(part: Part, project: str) -> Result:
    found = f"{part.language} in {os.path.relpath(part.folder, project)} ({part.reason})"
    if part.checker:
        gap = f" For a file that it leaves out: {part.gap}" if part.gap else ""
        return Result("ok", "detected", f"{found} is judged by {part.checker.name}.{gap}")
    if part.gap:
        return Result("note", "gap", f"{found}: {part.gap}")
    return Result("ok", "detected", f"{found} is checked by {', '.join(part.servers) or 'nothing'}.")


def _server(server: Server, project: str, trusted: bool) -> Result:
    """It is looked for, and not started. The first search says whether trust would help."""
    for assumed, mend in ((True, server.install_hint or "pull2push config show"), (trusted, _TRUST)):
        try:
            command = (
                registry.dialect_of(server).resolve(server, project, os.environ, trusted=assumed)
                or server.command
            )
        except UserError as error:
            return fail("server", error, mend)
    return Result("ok", "server", f"{server.name}: {command[0]}")
