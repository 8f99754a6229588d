"""Make `.venv`, then run the linters, the type checker and the tests.

    python3 tests/run.py [--large] [pytest arguments]

`--large` also checks the types for other systems, installs the large servers, and runs the tests marked so.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")


def run(program, *words):
    print("+", program, *words, flush=True)
    env = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    if code := subprocess.run([BIN / program, *words], cwd=ROOT, env=env).returncode:
        sys.exit(code)


def main(words):
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can say so
        sys.exit("pull2push needs Python 3.11 or later.")
    if not any(BIN.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=sys.platform != "win32")
    run("python", "-m", "pip", "install", "--quiet", "--editable", ".[dev]")
    run("ruff", "check")
    run("ruff", "format", "--check")
    for platform in ("linux", "win32", "darwin") if "--large" in words else (sys.platform,):
        run("mypy", "--platform", platform, "--cache-dir", f".mypy_cache/{platform}")
    run("lint-imports")
    if "--large" in words:
        run("python", "-m", "tests.support.servers", "--large")
    # The tests mostly wait for other processes, so more workers than cores pay.
    run("pytest", "--numprocesses=4", "--dist=worksteal", *words)


if __name__ == "__main__":
    main(sys.argv[1:])
