"""Real projects to measure on: the `src/` of four npm packages, and the monorepo fixture."""

import json
import shutil
from pathlib import Path

from tests.support import npm
from tests.support.monorepo import link_packages
from tests.support.world import OPTIONS

PACKAGES = {"rxjs": "7.8.2", "zod": "4.1.5", "effect": "3.17.7"}
# Of 1,223 files, which lie beside its built ones.
LARGE, _LARGE_VERSION = "viem", "2.37.6"
PROJECTS = [*PACKAGES, "monorepo", LARGE]
_NEEDS = {"effect": ["@standard-schema/spec", "fast-check", "pure-rand"]}


def lay_out(name, root):
    """Put a project into this folder."""
    if name == "monorepo":
        shutil.copytree(Path(__file__).parents[2] / "fixtures" / name, root, dirs_exist_ok=True)
        link_packages(root, "@shop")
    else:
        (_lay_out_large if name == LARGE else _lay_out_package)(name, root)
        config = {"compilerOptions": OPTIONS, "include": ["src"]}
        (root / "tsconfig.json").write_text(json.dumps(config, indent=2))
    (root / ".gitignore").write_text("node_modules\ndist\n*.tsbuildinfo\n")


def _lay_out_package(name, root):
    installed = npm.install("corpus", *map("@".join, PACKAGES.items())) / "node_modules"
    shutil.copytree(installed / name / "src", root / "src")
    for package in _NEEDS.get(name, ()):
        shutil.copytree(installed / package, root / "node_modules" / package)


def _lay_out_large(name, root):
    installed = npm.install("corpus-large", f"{name}@{_LARGE_VERSION}") / "node_modules"
    built = shutil.ignore_patterns("_cjs", "_esm", "_types", "node_modules", "package.json", "*.md")
    shutil.copytree(installed / name, root / "src", ignore=built)
    shutil.copytree(
        installed, root / "node_modules", ignore=shutil.ignore_patterns(name, "*.js", "*.map", ".bin")
    )


def texts(root):
    """The source and configuration files, by relative name."""
    paths = [*root.glob("*.json"), *root.glob("src/**/*.ts"), *root.glob("packages/*/src/**/*.ts")]
    paths += root.glob("packages/*/*.json")
    return {path.relative_to(root).as_posix(): path.read_bytes().decode() for path in sorted(paths)}
