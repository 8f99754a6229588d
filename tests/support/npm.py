"""Pinned npm packages for the tests, installed once into `.tools/` (or PULL2PUSH_TEST_TOOLS)."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from pull2push.languages.typescript.compiler import VERSION

TOOLS = Path(os.environ.get("PULL2PUSH_TEST_TOOLS") or Path(__file__).parents[2] / ".tools").resolve()
# Tests replace HOME and PATH, and npm needs the real ones to find the user's registry and cache.
_ENVIRONMENT = dict(os.environ)


def install(name, *packages):
    """The prefix that holds `node_modules` with these packages. No install script runs."""
    prefix = TOOLS / name
    stamp, wanted = prefix / "installed.txt", " ".join(packages)
    TOOLS.mkdir(parents=True, exist_ok=True)
    with FileLock(TOOLS / f"{name}.lock"):
        if not (stamp.exists() and stamp.read_text() == wanted):
            npm = shutil.which("npm", path=_ENVIRONMENT["PATH"])
            assert npm, "These tests need npm on PATH. Install Node.js."
            shutil.rmtree(prefix, ignore_errors=True)
            prefix.mkdir()
            options = ["--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run([npm, "install", *options, *packages], cwd=prefix, env=_ENVIRONMENT, check=True)
            stamp.write_text(wanted)
    return prefix


def native(prefix, pattern):
    """The executable in a platform package, which a glob below `node_modules` names."""
    return min((prefix / "node_modules").glob(pattern + (".exe" if sys.platform == "win32" else "")))


def tsc():
    """The native TypeScript 7."""
    return native(install("typescript", f"typescript@{VERSION}"), "@typescript/typescript-*/lib/tsc")


def older_tsc():
    """TypeScript 7.0, whose API is not the one that the product speaks."""
    return native(install("typescript-7.0", "typescript@7.0.2"), "@typescript/typescript-*/lib/tsc")
