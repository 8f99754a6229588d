import argparse
import json
import shlex

from pull2push.home import UserError, log_file
from pull2push.hub import control


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    try:
        hubs = control.statuses()
    except OSError as error:
        raise UserError(f"could not reach the hub: {error}") from None
    lists = {
        key: [item for hub in hubs for item in hub[key]]
        for key in ("clients", "backends", "projects", "last_errors")
    }
    own = [{key: hub[key] for key in ("pid", "version", "memory_mb")} for hub in hubs]
    log = hubs[0]["log"] if hubs else log_file()
    if args.json:
        print(json.dumps({"running": bool(hubs), "hubs": own, **lists, "log": log}, indent=2))
        return 0
    if not hubs:
        print("No hub is running. One starts when an agent needs it.")
    for hub in own:
        print(f"hub      {hub['version']}, pid {hub['pid']}, {hub['memory_mb']:.0f} MB")
    for client in lists["clients"]:
        print(f"client   {client['kind']}, pid {client['pid']}, in {client['cwd']}")
    for project in lists["projects"]:
        partly = "" if project["complete"] else "; too many files, so only in part"
        print(f"project  {project['root']}, watched by {project['watching']}{partly}")
        # A hub of an earlier version has no verdicts.
        if passes := project.get("disagreements"):
            running = ", one more running" if project["checking"] else ""
            errors = f"servers missed {passes['missed']} errors and had {passes['refuted']} false ones"
            print(f"         verdicts: {project['verdicts']}{running}; {errors}")
    for backend in lists["backends"]:
        process = f", pid {backend['pid']}, {backend['memory_mb']:.0f} MB" if backend["pid"] else ""
        name = f"{backend['server']} {backend['version'] or ''}".strip()[:60]
        print(f"backend  {name} for {backend['root']}, {backend['state']}{process}")
        print(f"         {backend['error'] or shlex.join(backend['command'])}")
    for text in lists["last_errors"]:
        print(f"error    {text}")
    print(f"log      {log}")
    return 0
