"""`pull2push doctor`."""

import json
import os
from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from pull2push import __version__

if TYPE_CHECKING:
    from collections.abc import Generator

    from pull2push.install.result import Result


def arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Run it in a project to have that examined too. Exit code: 0 all is well, 1 a check failed."
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    verdicts = []
    # Closed even on an interrupt, so that the trial's hub and files go.
    with closing(_examine()) as examination:
        for verdict in examination:
            verdicts.append(verdict)
            if not args.json:
                _show(verdict)
    failed = sum(verdict.status == "fail" for verdict in verdicts)
    if args.json:
        report = {"version": __version__, "ok": not failed, "checks": [asdict(each) for each in verdicts]}
        print(json.dumps(report, indent=2))
    else:
        print(
            f"\n{failed} of {len(verdicts)} checks failed." if failed else f"\npull2push {__version__} works."
        )
    return 1 if failed else 0


def _examine() -> "Generator[Result]":
    from pull2push.config.load import load
    from pull2push.config.roots import project_root
    from pull2push.doctor import clients, project, self_test, typescript
    from pull2push.install.result import fail

    if self_test.is_sandboxed():
        text = "Sockets are forbidden here, so nothing was examined. `pull2push check` needs none."
        yield fail("sandbox", text, "pull2push doctor, in a terminal outside the sandbox")
        return
    root = project_root(os.getcwd())
    config = load(root)
    yield from typescript.examine(root, config)
    yield from project.examine(root, config)
    yield from clients.examine(root)


def _show(verdict: "Result") -> None:
    from pull2push.agent.report import plain

    lines = [verdict.text, *([f"To mend: {verdict.mend}"] if verdict.mend else [])]
    if times := verdict.milliseconds:
        lines.append(f"{times['edit']} ms after the edit; {times['start']} ms to start")
    head = f"{'FAIL' if verdict.status == 'fail' else verdict.status:5} {verdict.subject:12} "
    print(head + f"\n{'':{len(head)}}".join(map(plain, lines)), flush=True)
