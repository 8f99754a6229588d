"""Whether each agent client will start this pull2push, and hear from it."""

import os
import shutil
from collections.abc import Iterator

from pull2push import __version__
from pull2push.clients.claude.install import Claude
from pull2push.clients.codex.install import Codex
from pull2push.config.load import users_own
from pull2push.config.roots import project_root
from pull2push.home import UserError
from pull2push.install import homes, plugin, preferences, record
from pull2push.install.marketplace import MARKETPLACE, Client, Registration
from pull2push.install.result import Result, edit, fail, word

_PARTS = {"claude": "a language server, hooks and MCP tools", "codex": "hooks, MCP tools and a skill"}


def examine(project: str) -> Iterator[Result]:
    try:
        made = record.load()
    except UserError as error:
        yield fail("setup", error, edit(record.path()))
        made = record.Record()
    clients = homes.choose(os.environ, made, every=True)
    for name, kind in homes.KINDS.items():
        if not any(isinstance(client, kind) for client in clients):
            text = f"`{name}` is not on PATH. Once it is, `pull2push setup` adds {_PARTS[name]}."
            yield Result("note", kind.title, text)
    for client in clients:
        try:
            yield from _examine(client, project, recorded=str(client.folder) in made.homes)
        except UserError as error:
            yield fail(client.title, error, f"{client.program} update")


def _examine(client: Client, project: str, *, recorded: bool) -> Iterator[Result]:
    setup = _setup(client)
    try:
        client.settings()
    except UserError as error:
        yield fail(client.title, error, edit(client.settings_path))
        return
    if not client.executable:
        text = f"It was set up in {client.folder}, and `{client.program}` is not on PATH."
        yield fail(client.title, text, f"npm install --global {client.package}")
        return
    found = client.registration()
    if not (found.marketplace or recorded):
        text = f"Not set up in {client.folder}. `{setup}` adds {_PARTS[client.program]}."
        yield Result("note", client.title, text)
    elif fault := _fault(client, found):
        foreign = found.marketplace and not found.is_from(plugin.location(client.program))
        first = f"{client.program} plugin marketplace remove {MARKETPLACE}; " if foreign else ""
        yield fail(client.title, f"In {client.folder}, {fault}.", first + setup)
    else:
        yield Result("ok", client.title, f"The plugin in {client.folder} starts pull2push {__version__}.")
        if isinstance(client, Claude):
            yield from _claude(client, project)
        if isinstance(client, Codex):
            yield _approval(client)


def _setup(client: Client) -> str:
    usual = client.folder == client.default_folder(os.environ)
    return "pull2push setup" + ("" if usual else f" --{client.program}-only --home {word(client.folder)}")


def _fault(client: Client, found: Registration) -> str | None:
    if not (found.marketplace and found.version):
        return "the plugin is not installed"
    if not found.enabled:
        return "the plugin is disabled"
    if not (command := plugin.command_in(client.program, found.marketplace)):
        return f"the plugin's files in {found.marketplace} are missing or damaged"
    if not (program := shutil.which(command[0])):
        return f"the plugin starts {command[0]}, which is not there"
    if (version := _version([program, *command[1:]], client)) != f"pull2push {__version__}":
        return f"the plugin starts {command[0]}, which is not pull2push {__version__} and says: {version}"
    if found.is_from(plugin.location(client.program)) and (ids := _language_ids()) is not None:
        wanted = plugin.for_claude(command, ids) if isinstance(client, Claude) else plugin.for_codex(command)
        if not (wanted.is_written() and wanted.version == found.version):
            return "the plugin is out of date"
    return None


def _version(command: list[str], client: Client) -> str:
    try:
        done = client.run([*command, "--version"], command[0])
    except UserError as error:
        return str(error)
    return (done.stdout or done.stderr or "nothing").strip()[-200:]


def _language_ids() -> dict[str, str] | None:
    try:
        return preferences.language_ids(users_own())
    except UserError:  # it is reported with the configuration
        return None


def _claude(client: Claude, project: str) -> Iterator[Result]:
    mend = edit(client.settings_path)
    if client.settings().get("disableAllHooks"):
        yield fail(client.title, "`disableAllHooks` is set, so errors come a step late or never.", mend)
    match client.settings():
        case {"env": {"TSGO_PULL_TO_PUSH": "0" | 0}}:
            yield fail("passthrough", f"{client} sets TSGO_PULL_TO_PUSH=0, and is shown no errors.", mend)
    for rival in client.rivals(_language_ids() or {}):
        text = f"{rival.claim}{rival.loss}"
        if rival.scope == "user":
            yield fail(client.title, text, _setup(client) + " --disable-conflicting" * bool(rival.lost))
        elif not rival.project:
            yield fail(client.title, text, f"ask your administrator to disable it in {rival.scope} settings")
        elif project_root(os.path.realpath(rival.project)) == project:
            yield fail(client.title, text, f"in {rival.project}: {rival.disable}")
        else:
            yield Result("note", client.title, f"In {rival.project}, {text}", f"there: {rival.disable}")


def _approval(client: Codex) -> Result:
    if not (hooks := client.hooks()):
        return fail(client.title, "Its hooks are turned off.", "codex features enable hooks")
    if skipped := client.unapproved_hooks(hooks):
        text = f"It silently skips the hooks that you have not approved: {', '.join(skipped)}."
        return fail(client.title, text, "start codex, open /hooks, and approve those of pull2push")
    return Result("ok", client.title, f"Its {len(hooks)} hooks are approved.")
