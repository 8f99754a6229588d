"""The plan of `pull2push setup`: the steps from the present state to a working installation."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from pull2push.config import launch
from pull2push.engine import registry
from pull2push.home import UserError
from pull2push.install import launcher, preferences
from pull2push.install.installer import Installer, Wanted
from pull2push.install.plan import Plan


def prepare(
    plan: Plan,
    env: Mapping[str, str],
    installers: Sequence[Installer],
    servers: Sequence[str],
    idle_minutes: float | None,
    disable_conflicting: bool,
) -> None:
    usable = _usable(plan, installers)
    if installers and not usable:
        return
    # The download is the step most likely to fail, so it comes before any other change.
    compiler = registry.default_compiler()
    if not env.get("PULL2PUSH_TSC") and not compiler.installed():
        plan.after.compiler = True
        plan.add(f"Install a private TypeScript {compiler.VERSION} with npm", partial(compiler.install, env))
    config = preferences.plan_change(plan, servers, idle_minutes)
    for server in (config.servers[name] for name in config.enabled if name != "typescript"):
        if server.install_hint and not launch.find(server.command[0], os.getcwd(), env, trusted=False):
            plan.notes.append(f"{server.command[0]} is not on PATH. To install it: {server.install_hint}")
    if not installers:
        plan.notes.append("No agent that setup knows is on PATH. An editor needs only `pull2push lsp`.")
    elif launcher.needs_copy():
        plan.add(f"Copy this temporary Python environment to {launcher.copy_folder()}", launcher.copy)
    wanted = Wanted(launcher.command(), preferences.language_ids(config), disable_conflicting)
    for installer in usable:
        installer.plan_setup(plan, wanted)


def _usable(plan: Plan, installers: Sequence[Installer]) -> list[Installer]:
    usable = []
    for installer in installers:
        try:
            installer.inspect(plan.before.homes.get(str(installer.folder)))
            usable.append(installer)
        except UserError as error:
            plan.leave(installer, error)
    return usable
