"""The built package, installed as a user would."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def uv(*words, cwd, **variables):
    command = [sys.executable, "-m", "uv", *words]
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def build(folder):
    """The wheel. It is built from the source archive, so that one is tested too."""
    uv("build", "--python", sys.executable, "--out-dir", folder, cwd=ROOT)
    [wheel] = folder.glob("*.whl")
    return wheel


def install(wheel, folder):
    """The `pull2push` command."""
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    uv("tool", "install", "--python", sys.executable, wheel, cwd=folder, **places)
    return folder / "bin" / "pull2push"
