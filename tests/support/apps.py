"""Stock applications from their makers' generators, with real dependencies and no pull2push.toml.

Each is generated once into `.tools/apps/`, and handed out as a fresh copy with a git history.
`python -m tests.support.apps [NAME...]` generates them ahead of need.
"""

import functools
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter, namedtuple
from collections.abc import Callable
from dataclasses import dataclass

from filelock import FileLock

from pull2push.config.presets import PRESETS
from pull2push.engine.registry import dialect_of
from pull2push.languages.typescript.compiler import VERSION
from tests.support import npm

# Tests replace HOME and PATH, and the installers need the real ones.
_ENVIRONMENT = dict(os.environ)
# Generators write version ranges. npm resolves them as it would have on this day.
_RESOLVED_ON = "2027-01-04"
_QUIET = {"CI": "1", "NO_COLOR": "1", "NG_CLI_ANALYTICS": "false"}
_QUIET |= {"NEXT_TELEMETRY_DISABLED": "1", "ASTRO_TELEMETRY_DISABLED": "1"}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

# The path is relative to the application, with forward slashes. The line counts from 1.
Error = namedtuple("Error", "path line code")


@functools.cache
def node_tools():
    """The folders with Node 22 and pnpm. Astro, Angular and create-vue refuse an older Node."""
    machine = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
    system = {"win32": "win", "darwin": "bin-darwin" if machine == "arm64" else "darwin"}
    package = f"node-{system.get(sys.platform, 'linux')}-{machine}"
    installed = npm.install("app-tools", f"{package}@22.24.0", "pnpm@10.34.11") / "node_modules"
    return [installed / package / "bin", installed / ".bin"]


@dataclass(frozen=True)
class App:
    name: str
    # Called with the application and an empty folder, which it fills and installs into.
    generate: Callable
    # How its own CI would check it and build it. Of commands joined by " && ", `errors` runs all.
    check: str
    build: str
    # Matches each error in what `check` prints. Groups: path, line and, if it prints one, code.
    error: str = r"^(?P<path>\S.*?)\((?P<line>\d+),\d+\): error (?P<code>\w+)"
    # Gives the folders that its users have first on their PATH.
    tools: Callable = node_tools
    # The preset of its framework's server, if that is a private copy.
    server: str = ""
    # Raise it to generate the application again.
    revision: int = 1

    def copy(self, root, files=None):
        """Put a fresh copy into this folder, with these files, and commit it. Packages are hard links."""
        shutil.copytree(self._generated(), root, symlinks=True, copy_function=_share, dirs_exist_ok=True)
        write(root, files or {})
        commit(root)
        return root

    def path(self, rest=_ENVIRONMENT["PATH"]):
        """The PATH of someone who works on it."""
        return os.pathsep.join([*map(str, self.tools()), rest])

    def run(self, command, root, check=True):
        """Run a command in the application, as its scripts would. The output is in `stdout`."""
        path = os.pathsep.join([str(root / "node_modules" / ".bin"), self.path()])
        env = _ENVIRONMENT | _QUIET | {"PATH": path, "npm_config_before": _RESOLVED_ON}
        name, *arguments = shlex.split(command)
        program = shutil.which(name, path=path)
        assert program, f"{self.name} needs {name} on PATH"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([program, *arguments], cwd=root, env=env, encoding="utf-8", **streams)
        assert not (check and done.returncode), f"{command} failed:\n{done.stdout}"
        return done

    def errors(self, root):
        """The oracle: what its own checker finds, sorted. Two errors can be equal."""
        found = Counter()
        for command in self.check.split(" && "):
            done = self.run(command, root, check=False)
            matches = list(re.finditer(self.error, _COLOUR.sub("", done.stdout), re.MULTILINE))
            assert matches or not done.returncode, f"{command} failed without an error:\n{done.stdout}"
            # Two commands may check the same file.
            found |= Counter(_error(root, **match.groupdict()) for match in matches)
        return sorted(found.elements())

    def hidden_errors(self, root):
        """Real errors that its checker does not reach while there are others."""
        return []

    def _generated(self):
        folder = npm.TOOLS / "apps" / self.name
        stamp = folder.with_name(f"{self.name}.txt")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not stamp.exists() or stamp.read_text() != str(self.revision):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                self.generate(self, folder)
                shutil.rmtree(folder / ".git", ignore_errors=True)
                stamp.write_text(str(self.revision))
        return folder


class _Angular(App):
    def hidden_errors(self, root):
        """`ngc` checks no template while TypeScript has an error, but `ng build` does."""
        output = self.run("ng build --configuration development", root, check=False).stdout
        return [_error(root, *place) for place in re.findall(r"^ +(\S+):(\d+):\d+:$", output, re.MULTILINE)]


def settle_in(world, app):
    """Give a user who has a copy the application's tools, and the private copies that pull2push needs.

    Tests reach no registry from a scratch home, so those are installed once, and linked.
    """
    env = world.home.env
    env["PATH"] = app.path(env["PATH"])
    del env["PULL2PUSH_TSC"]
    npm.tsc()
    copies = {f"typescript-{VERSION}": npm.TOOLS / "typescript"}
    linter = "eslint" if (world.root / "node_modules/eslint").exists() else None
    for server in filter(None, (app.server, linter)):
        name, packages = dialect_of(PRESETS[server]).private_copy(str(world.root))
        copies[name] = npm.install(name, *packages)
    for name, prefix in copies.items():
        (world.home.own / name).symlink_to(prefix, target_is_directory=True)


def commit(root):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "state"]):
        subprocess.run(["git", *identity, *arguments], cwd=root, env=_ENVIRONMENT, check=True)


def write(root, files):
    """By relative name. None deletes, and what is not a text is written as JSON."""
    for name, content in files.items():
        if content is None:
            (root / name).unlink(missing_ok=True)
            continue
        text = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def _error(root, path, line, code=None):
    return Error(os.path.relpath(root / path, root).replace(os.sep, "/"), int(line), code or "")


def _share(source, target):
    installed = {"node_modules", "site-packages"}.intersection(source.split(os.sep))
    if installed and os.stat(source).st_dev == os.stat(os.path.dirname(target)).st_dev:
        os.link(source, target)
    else:
        shutil.copy2(source, target)


def _created(package, arguments, *then):
    """Runs a generator, which is told to make a folder of the application's name, and installs."""

    def generate(app, folder):
        app.run(f"npx --yes {package} {arguments}", folder.parent)
        for command in (_INSTALL, *then):
            app.run(command, folder)

    return generate


def _astro(app, folder):
    """create-astro fetches its templates from GitHub, so this follows Astro's manual setup."""
    packages = {"astro": "7.5.8", "@astrojs/check": "0.9.12", "typescript": "6.0.3"}
    tsconfig = {"extends": "astro/tsconfigs/strict", "include": [".astro/types.d.ts", "**/*"]}
    files = {
        ".gitignore": "dist/\n.astro/\nnode_modules/\n",
        "package.json": {"name": "shop", "type": "module", "private": True, "dependencies": packages},
        "tsconfig.json": tsconfig | {"exclude": ["dist"]},
        "astro.config.mjs": "export default {};\n",
        "src/pages/index.astro": '---\nconst title = "Shop";\n---\n\n<h1>{title}</h1>\n',
    }
    write(folder, files)
    app.run(_INSTALL, folder)
    app.run("astro sync", folder)


def _vize(app, folder):
    """Only the packages for Vue through a content mapper."""
    write(folder, {".gitignore": "node_modules\n", "package.json": {"private": True}})
    app.run(f"{_INSTALL} vize@0.915.0 vue@3.5.49 typescript@7.1.2", folder)


def _workspace(app, folder):
    """An application from create-vite, and two libraries that it uses by their sources."""
    options = {"strict": True, "noEmit": True, "target": "es2023", "module": "preserve", "skipLibCheck": True}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "package.json": {"name": "shop", "private": True},
        "pnpm-workspace.yaml": "packages:\n  - apps/*\n  - packages/*\n",
        "tsconfig.base.json": {"compilerOptions": options},
        "packages/money/src/index.ts": "export const cents = (euros: number) => Math.round(euros * 100);\n",
        "packages/orders/src/index.ts": 'import { cents } from "@shop/money";\nexport let fee = cents(2);\n',
    }
    for name, needs in {"money": {}, "orders": {"@shop/money": "workspace:*"}}.items():
        manifest = {"name": f"@shop/{name}", "type": "module", "exports": "./src/index.ts"}
        manifest |= {"dependencies": needs, "devDependencies": {"typescript": "5.9.3"}}
        files[f"packages/{name}/package.json"] = manifest
        files[f"packages/{name}/tsconfig.json"] = {"extends": "../../tsconfig.base.json", "include": ["src"]}
    write(folder, files)
    app.run(f"npx --yes {_VITE} apps/web --template vanilla-ts --no-interactive", folder)
    manifest = json.loads((folder / "apps/web/package.json").read_text())
    manifest["dependencies"] = {"@shop/money": "workspace:*", "@shop/orders": "workspace:*"}
    write(folder, {"apps/web/package.json": manifest})
    app.run("pnpm install --ignore-scripts --no-frozen-lockfile --package-import-method copy", folder)
    # pnpm's launchers name the folder that they were written in. A copy gets links, as npm makes them.
    if sys.platform != "win32":
        for launcher in folder.glob("*/*/node_modules/.bin/tsc"):
            launcher.unlink()
            launcher.symlink_to("../typescript/bin/tsc")


_INSTALL = "npm install --ignore-scripts --no-audit --no-fund --loglevel=error"
_VITE = "create-vite@9.4.1"
_NEXT = "next --yes --ts --app --src-dir --no-tailwind --no-eslint --use-npm --skip-install --disable-git"
_SVELTE = "create sveltekit --template minimal --types ts --no-add-ons --no-install"
_PRETTY = r"^(?P<path>\S.*?):(?P<line>\d+):\d+ - error"

APPS = {
    app.name: app
    for app in (
        App(
            "vite",
            _created(_VITE, "vite --template react-ts --no-interactive"),
            check="tsc -b --pretty false",
            build="npm run build",
        ),
        App(
            "next",
            _created("create-next-app@16.4.3", _NEXT, "next typegen"),
            # Fresh, as in CI. With its state it misses the users of a file deleted behind `export *`.
            check="tsc --noEmit --incremental false --pretty false",
            build="npm run build",
        ),
        App(
            "nest",
            _created("@nestjs/cli@10.4.9", "new nest --package-manager npm --skip-install"),
            check="tsc --noEmit --incremental false --pretty false",
            build="npm run build",
        ),
        App(
            "vue",
            _created("create-vue@3.24.0", "vue --force --ts --router --pinia"),
            check="vue-tsc --build --pretty false",
            server="vue-tsserver",
            build="npm run build",
        ),
        App(
            "sveltekit",
            _created("sv@0.17.1", _SVELTE, "svelte-kit sync"),
            check="svelte-kit sync && svelte-check --tsconfig ./tsconfig.json --output machine",
            server="svelteserver",
            build="npm run build",
            error=r'^\d+ ERROR "(?P<path>.*?)" (?P<line>\d+):',
        ),
        App(
            "astro",
            _astro,
            check="astro check",
            build="astro build",
            error=_PRETTY + r" (?:ts\((?P<code>\d+))?",
        ),
        _Angular(
            "angular",
            _created("@angular/cli@22.3.2", "new angular --defaults --skip-install --skip-git"),
            check="ngc -p tsconfig.app.json --noEmit && tsc -p tsconfig.spec.json --noEmit --pretty",
            server="angular-tsserver",
            build="npm run build",
            error=_PRETTY + r" (?P<code>\w+)",
        ),
        App("vize", _vize, check="tsc --runExternalCode --pretty false", build=""),
        App(
            "pnpm",
            _workspace,
            check=" && ".join(
                f"node {package}/node_modules/typescript/bin/tsc -p {package} --pretty false"
                for package in ("packages/money", "packages/orders", "apps/web")
            ),
            build="pnpm --filter web build",
        ),
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or APPS:
        print(APPS[name]._generated())
