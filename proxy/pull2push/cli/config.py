"""`pull2push config show` and `pull2push config import`."""

import json
import os
from argparse import ArgumentParser, Namespace

from pull2push.config import trust
from pull2push.config.describe import effective, quoted
from pull2push.config.load import load, project_file, user_file
from pull2push.config.roots import is_shared, project_root
from pull2push.engine.detection import describe
from pull2push.home import UserError
from pull2push.impact.parts import Part


def arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    show = actions.add_parser("show", help="print the values in force here, and where each came from")
    show.add_argument("--all", action="store_true", help="include the servers that are not enabled")
    show.add_argument("--json", action="store_true", help="print JSON")
    bring = actions.add_parser("import", help="add another tool's servers to this project's pull2push.toml")
    bring.add_argument("file", help=".github/lsp.json, squiggles.yaml, lsp-bridge's config.json or .lsp.json")
    bring.add_argument("--user", action="store_true", help="add them to your own file, for every project")


def run(args: Namespace) -> int:
    project = project_root(os.getcwd())
    return _show(project, args) if args.action == "show" else _import(project, args)


def _show(project: str, args: Namespace) -> int:
    config = load(project)
    parts = [] if is_shared(project) else describe(os.path.realpath(project), os.environ)
    used = (*config.enabled, *(name for part in parts for name in (*part.servers, *part.navigators)))
    rows = effective(config, tuple(config.servers if args.all else dict.fromkeys(used)))
    values = {key: {"value": value, "from": origin} for key, value, origin in rows}
    if os.environ.get("PULL2PUSH_IDLE_MINUTES", "").strip():
        values["idle_minutes"] = {
            "value": config.idle_seconds(os.environ) / 60,
            "from": "PULL2PUSH_IDLE_MINUTES",
        }
    files = {"user": user_file(), "project": project_file(project)}
    if args.json:
        report = {"project": project, "trusted": config.trusted, "files": files, "notices": config.notices}
        print(
            json.dumps({**report, "parts": list(map(_row, parts)), "values": values}, indent=2, default=vars)
        )
    else:
        print(f"# {project} is {'trusted' if config.trusted else 'not trusted'}")
        for scope, path in files.items():
            print(f"# {scope} file: {path}{'' if os.path.exists(path) else ' (absent)'}")
        for line in (part.described(os.path.realpath(project)) for part in parts):
            print(f"# {line if line.isprintable() else quoted(line)}")
        if config.detects:
            print("# Agents get what is detected, as well as the servers in `enable`.")
        for key, row in values.items():
            print(f"{key} = {quoted(row['value'])}  # {row['from']}")
        for notice in config.notices:
            print(f"# {notice}")
    return 1 if config.errors else 0


def _row(part: Part) -> dict[str, object]:
    row = {key: getattr(part, key) for key in ("language", "folder", "reason", "servers", "navigators")}
    return row | {
        "checker": part.checker and part.checker.name,
        "gap": None if part.checker else part.gap or None,
    }


def _import(project: str, args: Namespace) -> int:
    from pull2push.config.importer import import_file

    if is_shared(project) and not args.user:
        raise UserError(f"{project} is not a project. Run this in one, or add --user.")
    target, imported, left = import_file(args.file, None if args.user else project)
    print(f"Imported into {target}: {', '.join(imported)}" if imported else "Nothing was imported.")
    if left:
        print(
            "Not carried over:", *(line if line.isprintable() else quoted(line) for line in left), sep="\n  "
        )
    config = load(project)
    if imported and config.guarded and not config.trusted:
        print(f"Part of {project_file(project)} needs trust. {trust.hint(project)}")
    return 0 if imported else 1
