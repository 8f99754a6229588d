"""Real language servers for tests, installed into `.tools/` or the folder in PULL2PUSH_TEST_TOOLS.

The small ones are installed on first need. `python -m tests.support.servers --large` adds the others.
"""

import argparse
import functools
import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from tests.support import npm
from tests.support.npm import TOOLS

# Tests replace HOME and PATH, and the installers need the real ones.
_ENVIRONMENT = dict(os.environ)

SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
PYPI = ["ty==1.5.0", "ruff==0.17.8"]
NPM = [
    "pyright@1.1.414",
    "typescript-language-server@6.1.0",
    "typescript@6.0.3",
    "vscode-langservers-extracted@4.10.0",
    "eslint@10.17.0",
]
CONDA = ["gopls=0.20.0", "go-nocgo=1.26.3"]
# Only tests that are marked as large use these.
MORE_PYPI = ["basedpyright==1.40.2", "pyrefly==1.5.3", "zuban==0.11.1", "tombi==1.11.3"]
MORE_NPM = [
    "@biomejs/biome@2.6.12",
    "oxlint@1.100.0",
    "bash-language-server@5.8.1",
    "yaml-language-server@1.25.0",
    "intelephense@1.18.5",
]
MORE_CONDA = ["jdtls=1.57.0", "shellcheck=0.11.0"]
DEBIAN = ["clangd-19", "rust-web-analyzer", "rust-web-src", "cargo-web"]
# A scratch home would otherwise compile the standard library each time.
GO = {"GOCACHE": str(TOOLS / "go-cache"), "GOPROXY": "off"}
RUST_LIBRARY = "/usr/lib/rustlib/src/rust/library"
RUST_ANALYZER = """#!/bin/sh
RUST_SRC_PATH="${0%/*}/library" exec /usr/bin/rust-analyzer "$@"
"""

# A large server counts as installed when these commands succeed.
LARGE = {
    "clangd": ["clangd --version"],
    "gopls": ["gopls version", "go version"],
    "rust-analyzer": ["rust-analyzer --version", "cargo --version"],
}


@functools.cache
def path_for(name):
    """A PATH on which this preset's executable is found. Skips the test if a large server is missing."""
    if name in ("ty", "ruff"):
        return _path(_installed("pypi", PYPI, _pip) / SCRIPTS)
    if name in ("basedpyright", "pyrefly", "zuban", "tombi"):
        return _path(_installed("more-pypi", MORE_PYPI, _pip) / SCRIPTS)
    if name in ("biome", "oxlint", "yaml", "intelephense"):
        return _path(npm.install("more-npm", *MORE_NPM) / "node_modules" / ".bin")
    if name in ("jdtls", "bash"):
        if not shutil.which("micromamba", path=_ENVIRONMENT["PATH"]):
            pytest.skip(f"{name} is installed with micromamba, which is missing")
        prefix = _installed("more-conda", MORE_CONDA, _conda)
        # The jdtls in bin/ works only in an activated environment.
        return _path(prefix / "libexec/jdtls/bin", prefix / "bin", path_for("yaml"))
    if name in ("pyright", "typescript-language-server", "json", "css", "eslint"):
        return _path(node_modules() / ".bin")
    path = _path(TOOLS / "debian", TOOLS / "conda" / "bin")
    # The machine's own would be of any version, and may lack its standard library.
    is_ours = (TOOLS / "debian" / "installed.txt").exists()
    if not (is_ours and all(_succeeds(command.split(), path) for command in LARGE[name])):
        pytest.skip(f"{name} is not installed; run: python -m tests.support.servers --large")
    return path


def own_folders(name):
    """Those of `path_for` that are not the system's."""
    return [folder for folder in path_for(name).split(os.pathsep) if str(TOOLS) in folder]


def node_modules():
    """The folder with the npm packages. ESLint's server needs it linked into the project."""
    return npm.install("npm", *NPM) / "node_modules"


def _path(*folders):
    return os.pathsep.join([*map(str, folders), _ENVIRONMENT["PATH"]])


def _succeeds(command, path):
    found = shutil.which(command[0], path=path)
    env = {**_ENVIRONMENT, "PATH": path}
    return found and subprocess.run([found, *command[1:]], env=env, capture_output=True).returncode == 0


def _installed(name, packages, install):
    folder, wanted = TOOLS / name, " ".join(packages)
    stamp = folder / "installed.txt"
    TOOLS.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            shutil.rmtree(folder, ignore_errors=True)
            install(folder, packages)
            stamp.write_text(wanted)
    return folder


def _run(program, *arguments):
    found = shutil.which(program, path=_ENVIRONMENT["PATH"])
    assert found, f"{program} is needed to install language servers, and is not on PATH"
    subprocess.run([found, *map(str, arguments)], env=_ENVIRONMENT, check=True, stdin=subprocess.DEVNULL)


def _pip(folder, packages):
    _run(sys.executable, "-m", "venv", folder)
    _run(str(folder / SCRIPTS / "pip"), "install", "-q", "--no-compile", *packages)


def _conda(folder, packages):
    _run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages)


def _debian(folder, packages):
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
    apt += ["-qq", "-o", "DPkg::Lock::Timeout=300"]
    _run(*apt, "update")
    _run(*apt, "install", "-y", "--no-install-recommends", *packages)
    # Given the library's manifest, rust-analyzer asks a registry for std's dependencies, and offline
    # it then cannot resolve `Option`. Without one it links the standard crates by itself.
    shutil.copytree(RUST_LIBRARY, folder / "library", symlinks=True, ignore=shutil.ignore_patterns("vendor"))
    (folder / "library" / "Cargo.toml").unlink()
    (folder / "rust-analyzer").write_text(RUST_ANALYZER)
    (folder / "rust-analyzer").chmod(0o755)
    # In one folder, so that they come before rustup's stand-ins of the same names.
    for name, program in {"clangd": "clangd-19", "cargo": "cargo", "rustc": "rustc"}.items():
        (folder / name).symlink_to(f"/usr/bin/{program}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also clangd, gopls and rust-analyzer (Debian)")
    large = parser.parse_args().large
    _installed("pypi", PYPI, _pip)
    node_modules()
    if large:
        _installed("conda", CONDA, _conda)
        # The packages live outside the tools folder, which can outlast them.
        if not (TOOLS / "debian" / "clangd").exists():
            shutil.rmtree(TOOLS / "debian", ignore_errors=True)
        _installed("debian", DEBIAN, _debian)


if __name__ == "__main__":
    main()
