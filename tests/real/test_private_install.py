"""Installing a private copy of an npm package."""

import io
import json
import os
import sys
import tarfile
from pathlib import Path

import anyio
import pytest

from pull2push.backend import private
from tests.support.peer import wait_until
from tests.support.world import ended

SETTINGS = [
    *("install-strategy=nested", "install-strategy=linked", "global=true", "location=global"),
    *("package-lock-only=true", "dry-run=true", "omit=optional"),
]


def pack(folder, name, **fields):
    manifest = json.dumps({"name": name, "version": "1.0.0", **fields}).encode()
    entry = tarfile.TarInfo("package/package.json")
    entry.size = len(manifest)
    with tarfile.open(folder / f"{name}.tgz", "w:gz") as archive:
        archive.addfile(entry, io.BytesIO(manifest))
    return str(folder / f"{name}.tgz")


@pytest.mark.parametrize(
    "npmrc", ["\n".join(SETTINGS), *(pytest.param(line, marks=pytest.mark.large) for line in SETTINGS)]
)
def test_the_users_npmrc_does_not_alter_what_is_installed(world, monkeypatch, npmrc):
    monkeypatch.setenv("PULL2PUSH_HOME", str(world.home.own))
    (world.home.path / ".npmrc").write_text(f"{npmrc}\noffline=true\nprefix={world.folder / 'global'}\n")
    native = f"file:{pack(world.folder, 'native')}"
    compiler = pack(world.folder, "compiler", optionalDependencies={"native": native})
    prefix = anyio.run(private.install, "compiler-1", (compiler,), str(world.root), world.home.env)
    for name in ("compiler", "native"):
        assert Path(prefix, "node_modules", name, "package.json").is_file()


@pytest.mark.skipif(sys.platform == "win32", reason="its npm is a shell script")
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_npm_does_not_outlive_the_hub(world, ending):
    npm, pids = world.folder / "bin" / "npm", world.folder / "pids"
    npm.parent.mkdir()
    npm.write_text(f"#!/bin/sh\nsleep 100 &\necho $$ $! > '{pids}'\nwait\n")
    npm.chmod(0o755)
    world.home.env |= {"PULL2PUSH_TSC": "", "PATH": f"{npm.parent}{os.pathsep}{world.home.env['PATH']}"}
    world.configure(cold_budget_seconds=0.1)
    world.typescript({"a.ts": ""})
    world.agent().read("a.ts")
    started = wait_until(lambda: pids.exists() and pids.read_text().split())
    world.kill_hub() if ending == "kill" else world.run("stop")
    wait_until(lambda: all(ended(int(pid)) for pid in started))
