"""The plan of `pull2push uninstall`: take back what setup did, and nothing else."""

import shutil
from collections.abc import Sequence
from functools import partial

from pull2push.backend import private
from pull2push.clients.claude.install import Claude
from pull2push.home import UserError
from pull2push.hub import control
from pull2push.install import launcher, plugin, preferences
from pull2push.install.homes import KINDS
from pull2push.install.marketplace import Client
from pull2push.install.plan import Plan
from pull2push.install.record import Original


def prepare(plan: Plan, clients: Sequence[Client]) -> None:
    plan.undoes = True
    for client in clients:
        try:
            _remove(plan, client)
        except UserError as error:
            if str(client.folder) in plan.before.homes:
                plan.leave(client, error)
    plan.add("Stop the hub", control.stop)
    if plan.after.homes:
        others = ", ".join(plan.after.homes)
        plan.notes.append(f"Shared files stay while pull2push is set up in {others}. See --all-homes.")
    else:
        _remove_shared(plan)


def _remove(plan: Plan, client: Client) -> None:
    home = plan.after.homes.get(str(client.folder))
    # A client whose folder the user has deleted holds nothing more of ours.
    if client.folder.is_dir():
        if home:
            client.program_path()
        found = client.registration()
        if found.is_from(plugin.location(client.program)):
            plan.add(f"{client}: remove the plugin and its marketplace", partial(client.uninstall, found))
        if home and isinstance(client, Claude):
            for rival in home.disabled:
                plan.add(f"{client}: enable {rival} again", partial(client.set_enabled, rival, True))
        if home:
            text = f"{client}: restore the layout of {client.settings_path.name}, unless you changed the file"
            plan.add(text, partial(_restore, client, home.settings))
    plan.after.homes.pop(str(client.folder), None)


def _restore(client: Client, original: Original) -> None:
    # The clients rewrite the whole file: order, indentation, line ends.
    if client.alike(client.settings_text(), original.text):
        original.restore(client.settings_path)


def _remove_shared(plan: Plan) -> None:
    try:
        preferences.plan_undo(plan)
    except UserError as error:
        plan.leave("The configuration", error)
    if plan.after.compiler:
        plan.after.compiler = False
        plan.add("Delete the private TypeScript", private.remove)
    # The environment goes last, as this very process may be running from it.
    for path in (*map(plugin.location, KINDS), launcher.copy_folder()):
        if path.exists():
            plan.add(f"Delete {path}", partial(shutil.rmtree, path))
