import argparse
import os
import sys
from typing import Any

from pull2push.cli.formats import FORMATS
from pull2push.home import UserError
from pull2push.hub import relay

_SEVERITIES = ("error", "warning", "information", "hint")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit code: 0 no errors, 1 errors, 2 could not check."
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files or folders (default: what git calls changed)"
    )
    parser.add_argument("--base", metavar="REV", help="only what is new since this git revision")
    parser.add_argument("--all", action="store_true", help="the whole project")
    parser.add_argument(
        "--severity", type=str.lower, choices=_SEVERITIES, help="the least severe kind to show"
    )
    parser.add_argument(
        "--server", action="append", default=[], metavar="NAME", help="check with this server"
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--format",
        type=str.lower,
        choices=("text", *FORMATS),
        help="github: annotations for GitHub Actions; sarif: SARIF 2.1.0 (default: text)",
    )
    formats.add_argument(
        "--json",
        action="store_const",
        const="json",
        dest="format",
        help="print a summary and each file's diagnostics as JSON",
    )
    parser.add_argument("--watch", action="store_true", help="check again after every change")
    parser.add_argument("--output", metavar="FILE", help="replace this file with the report, in one step")


def run(args: argparse.Namespace) -> int:
    if args.all and args.paths:
        raise UserError("give either --all or paths")
    if args.base is not None and not args.base.strip():
        raise UserError("--base is empty: give a commit, a branch or a tag")
    request = {
        "paths": args.paths,
        "all": args.all,
        "base": args.base,
        "watch": args.watch,
        "names": args.server,
        "output": args.output and os.path.realpath(args.output),
        "severity": args.severity and _SEVERITIES.index(args.severity) + 1,
    }
    last = None
    for _ in range(2):  # once more if the hub dies
        try:
            connection = relay.connect("check", request)
        except OSError as error:
            raise UserError(f"could not reach the hub: {error}") from None
        for reply in connection.replies():
            if "error" in reply:
                raise UserError(reply["error"])
            if "progress" in reply:
                _progress(f"checking, {reply['progress']} files left" if reply["progress"] else "checking")
                continue
            _progress("")
            if reply != last:
                _show(last := reply, args)
            if not args.watch:
                return 2 if reply["result"]["failures"] else 1 if reply["result"]["summary"]["errors"] else 0
    raise UserError("the hub ended during the check")


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text:40}\r", end="", file=sys.stderr, flush=True)


def _show(reply: dict[str, Any], args: argparse.Namespace) -> None:
    result, render = reply["result"], FORMATS.get(args.format)
    failures = [f"could not check: {failure}" for failure in result["failures"]]
    # An empty file would read as clean.
    lines = reply["lines"] + (failures if args.output else [])
    text = render(result) if render else "".join(f"{line}\n" for line in lines)
    if args.output:
        from pull2push.config.write import replace

        try:
            replace(args.output, text.encode(errors="replace"))
        except OSError as error:
            raise UserError(f"could not write {args.output}: {error.strerror}") from None
    else:
        print(text, end="", flush=True)
    if args.format == "json" and not args.output:
        return
    checked = result["summary"]["files_checked"]
    verdict = reply["tally"] or ("nothing found" if failures else "no problems")
    since = f" since {args.base}" if args.base else ""
    total = f"{verdict}{since} in {checked} checked file{'' if checked == 1 else 's'}"
    shown = failures[:20] + [f"... and {len(failures) - 20} more"] * (len(failures) > 20)
    # GitHub reads commands from stderr too, and these quote the project.
    remarks = [] if args.format == "github" else [*result["notes"], *shown]
    print(*remarks, total, sep="\n", file=sys.stderr, flush=True)
