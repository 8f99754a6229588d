"""The plan of `pull2push setup`: the steps from the present state to a working installation."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial

from pull2push.clients.claude.install import Claude, Rival
from pull2push.clients.codex.install import Codex
from pull2push.home import UserError
from pull2push.install import launcher, plugin, preferences
from pull2push.install.marketplace import MARKETPLACE, Client, Registration
from pull2push.install.plan import Plan
from pull2push.install.record import Home, Original
from pull2push.languages.typescript import compiler


def prepare(
    plan: Plan,
    env: Mapping[str, str],
    clients: Sequence[Client],
    servers: Sequence[str],
    idle_minutes: float | None,
    disable_conflicting: bool,
) -> None:
    usable = _inspect(plan, clients)
    if clients and not usable:
        return
    # The download is the step most likely to fail, so it comes before any other change.
    if not env.get("PULL2PUSH_TSC") and not compiler.installed():
        plan.after.compiler = True
        plan.add(f"Install a private TypeScript {compiler.VERSION} with npm", partial(compiler.install, env))
    config = preferences.plan_change(plan, servers, idle_minutes)
    for server in (config.servers[name] for name in config.enabled if name != "typescript"):
        if server.install_hint and not shutil.which(server.command[0], path=env.get("PATH", "")):
            plan.notes.append(f"{server.command[0]} is not on PATH. To install it: {server.install_hint}")
    if not clients:
        plan.notes.append("Neither `claude` nor `codex` is on PATH. An editor needs only `pull2push lsp`.")
    elif launcher.needs_copy():
        plan.add(f"Copy this temporary Python environment to {launcher.copy_folder()}", launcher.copy)
    language_ids = preferences.language_ids(config)
    command = launcher.command()
    copies = {"claude": plugin.for_claude(command, language_ids), "codex": plugin.for_codex(command)}
    for program, copy in copies.items():
        if any(client.program == program for client in usable) and not copy.is_written():
            plan.add(f"Write the plugin to {copy.folder}", copy.write)
    for client, found in usable.items():
        home = Home(client.program, Original.of(client.settings_path))
        home = plan.after.homes.setdefault(str(client.folder), home)
        _register(plan, client, found, copies[client.program])
        if isinstance(client, Claude):
            for rival in client.rivals(language_ids):
                _settle(plan, client, home, rival, disable_conflicting)
        if isinstance(client, Codex):
            plan.notes.append(f"{client} runs the hooks only with your approval: start it and open /hooks.")


def _inspect(plan: Plan, clients: Sequence[Client]) -> dict[Client, Registration]:
    usable = {}
    for client in clients:
        try:
            usable[client] = _registration(client)
        except UserError as error:
            plan.leave(client, error)
    return usable


def _registration(client: Client) -> Registration:
    client.program_path()
    found = client.registration()
    if found.marketplace and not found.is_from(plugin.location(client.program)):
        remove = f"{client.program} plugin marketplace remove {MARKETPLACE}"
        raise UserError(f"It takes pull2push from {found.marketplace}. To replace that, first run: {remove}")
    return found


def _register(plan: Plan, client: Client, found: Registration, copy: plugin.Plugin) -> None:
    if not found.marketplace:
        plan.add(f"{client}: add the marketplace {MARKETPLACE}", partial(client.add_marketplace, copy.folder))
    if found.version != copy.version or not found.enabled:
        verb = "install" if not found.version else "update" if found.enabled else "enable"
        plan.add(f"{client}: {verb} the plugin", partial(client.install, found))


def _settle(plan: Plan, client: Claude, home: Home, rival: Rival, disable_conflicting: bool) -> None:
    conflict = f"CONFLICT {client}: {rival.claim}{rival.loss}"
    if rival.project:  # Those settings belong to a project, and the next ones to an administrator.
        plan.notes.append(f"{conflict} In {rival.project}, run: {rival.disable}")
    elif rival.scope != "user":
        plan.notes.append(f"{conflict} It is enabled in {rival.scope} settings, which setup leaves alone.")
    elif rival.lost and not disable_conflicting:
        plan.notes.append(f"{conflict} It stays enabled unless you add --disable-conflicting.")
    else:
        home.disabled = sorted({*home.disabled, rival.id})
        text = f"{client}: disable {rival.id}, which claims {', '.join(rival.shared)}.{rival.loss}"
        plan.add(text, partial(client.set_enabled, rival.id, False))
