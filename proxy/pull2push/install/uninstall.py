"""The plan of `pull2push uninstall`: take back what setup did, and nothing else."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from pull2push.agent import recall
from pull2push.backend import private
from pull2push.home import UserError
from pull2push.impact import caches
from pull2push.install import launcher, preferences
from pull2push.install.installer import Installer
from pull2push.install.plan import Plan


def prepare(
    plan: Plan, installers: Sequence[Installer], kinds: Iterable[type[Installer]], stop: Callable[[], object]
) -> None:
    plan.undoes = True
    for installer in installers:
        home = plan.after.homes.get(str(installer.folder))
        try:
            # A folder that the user has deleted holds nothing more of ours.
            if installer.folder.is_dir():
                installer.plan_uninstall(plan, home)
            plan.after.homes.pop(str(installer.folder), None)
        except UserError as error:
            if home:
                plan.leave(installer, error)
    plan.add("Stop the hub", stop)
    if plan.after.homes:
        others = ", ".join(plan.after.homes)
        plan.notes.append(f"Shared files stay while pull2push is set up in {others}. See --all-homes.")
    else:
        _remove_shared(plan, kinds)


def _remove_shared(plan: Plan, kinds: Iterable[type[Installer]]) -> None:
    try:
        preferences.plan_undo(plan)
    except UserError as error:
        plan.leave("The configuration", error)
    if plan.after.compiler:
        plan.after.compiler = False
        plan.add("Delete the private TypeScript", private.remove)
    plugins = [path for kind in kinds for path in kind.shared_folders()]
    # The environment goes last, as this very process may be running from it.
    for path in (Path(caches.place()), recall.place(), *plugins, launcher.copy_folder()):
        if path.exists():
            plan.add(f"Delete {path}", partial(shutil.rmtree, path))
