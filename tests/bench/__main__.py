"""Measures pull2push beside its baselines, in one run. Needs a POSIX system and npm."""

import argparse
import dataclasses
import json
import os
import platform
import sys
import time
from importlib import import_module
from pathlib import Path

SECTIONS = ("turns", "promptness", "proxy", "agents", "scale", "watchers", "mcp", "servers", "clients")


def table(rows):
    lines = [["measure", "figure", "baseline", "target: at most", ""], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"default: {' '.join(SECTIONS)}")
    parser.add_argument("--output", metavar="FILE.json", type=Path)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)}; there are {', '.join(SECTIONS)}")
    machine = (
        f"{sys.platform} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    )
    print(machine, flush=True)
    # Sections can be run one at a time, and add to the same file.
    results = json.loads(args.output.read_text()) if args.output and args.output.exists() else {}
    results["machine"] = machine
    for section in args.sections or SECTIONS:
        began, rows = time.monotonic(), list(import_module(f"tests.bench.{section}").rows())
        print(f"\n{section} ({time.monotonic() - began:.0f} s)\n\n{table(rows)}", flush=True)
        results[section] = list(map(dataclasses.asdict, rows))
        if args.output:
            args.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
