"""`pull2push setup`, and the options and dialogue that `uninstall` shares with it."""

import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from pull2push.home import UserError

if TYPE_CHECKING:
    from pull2push.install.installer import Installer
    from pull2push.install.plan import Plan


def arguments(parser: ArgumentParser) -> None:
    shared_arguments(parser)
    add = parser.add_argument
    add("--server", action="append", default=[], metavar="NAME", help="also enable this server; repeatable")
    add("--idle-minutes", type=_minutes, metavar="N", help="stop a server after N idle minutes; 0: never")
    add("--disable-conflicting", action="store_true", help="disable rivals that serve other languages too")


def shared_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dry-run", action="store_true", help="show the plan and change nothing")
    add("-y", "--yes", action="store_true", help="do not ask")
    home = "a client's configuration folder, or one that holds .claude, .codex and so on; repeatable"
    add("--home", action="append", default=[], metavar="DIR", help=home)
    add("--all-homes", action="store_true", help="every ~/.claude* and ~/.codex*, and all set up before")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--only", action="append", default=[], metavar="NAME", help="this agent's command; repeatable")
    for name in ("claude", "codex"):
        only(f"--{name}-only", action="append_const", dest="only", const=name, help=f"--only {name}")


def _minutes(text: str) -> float:
    try:
        if 0 <= (minutes := float(text)) < math.inf:
            return minutes
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of minutes, such as 10 or 0.5")


def run(args: Namespace) -> int:
    from pull2push.install.setup import prepare

    plan, installers = begin(args)
    prepare(plan, os.environ, installers, args.server, args.idle_minutes, args.disable_conflicting)
    return finish(args, plan, "Restart your agent, and check with `pull2push doctor`.")


def begin(args: Namespace) -> tuple["Plan", list["Installer"]]:
    from pull2push import clients
    from pull2push.install import homes
    from pull2push.install.plan import Plan

    plan = Plan()
    only = [name.strip().lower() for name in args.only]
    return plan, homes.choose(clients.installers(), os.environ, plan.before, args.home, args.all_homes, only)


def finish(args: Namespace, plan: "Plan", afterwards: str) -> int:
    """Show the plan, ask, and carry it out."""
    print("Plan:" if plan.steps else "Nothing to change.")
    for number, (text, _) in enumerate(plan.steps, 1):
        print(f"  {number}. {text}")
    for note in plan.notes:
        print(note)
    sys.stdout.flush()
    for problem in plan.problems:
        print(f"pull2push: {problem}", file=sys.stderr)
    if plan.steps and not args.dry_run:
        if not (args.yes or _agrees()):
            print("Nothing was changed.")
            return 1
        plan.carry_out(lambda number: print(f"Step {number} of {len(plan.steps)}", flush=True))
        print("Done, but for what was left as it is." if plan.problems else f"Done. {afterwards}")
    return 2 if plan.problems else 0


def _agrees() -> bool:
    try:
        return input("Go on? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        raise UserError("There was no answer, so nothing was changed. Add -y to go on without one.") from None
