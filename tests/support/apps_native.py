"""The stock applications in Python, Go and Rust: flask and django from their sdists, and two new ones."""

import sys
import tarfile
from pathlib import Path

from tests.support import servers
from tests.support.apps import App, write

_UV = Path(sys.executable).parent / "uv"
# What fails at run time, by the rules that need no judgement. Django configures no checker.
_RUN_TIME = "unresolved-reference missing-argument too-many-positional-arguments unknown-argument"
_RUN_TIME += " import-not-found missing-module-member"


class _Python(App):
    """Its environment is in .venv, with the application installed as editable."""

    def copy(self, root, files=None):
        super().copy(root, files)
        (packages,) = root.glob(".venv/**/site-packages")
        (packages / f"{self.name}.pth").write_text(str(root / "src" if (root / "src").is_dir() else root))
        return root

    def run(self, command, root, check=True):
        is_own = (root / ".venv" / servers.SCRIPTS / command.split()[0]).exists()
        return super().run(f"'{_UV}' run --no-sync {command}" if is_own else command, root, check)

    def errors(self, root):
        """Only those in the sources that the benchmark adds, as the rest has its own from the start."""
        return [error for error in super().errors(root) if "/shop/" in error.path]


def _from_sdist(name, version, *packages):
    def generate(app, folder):
        pip = f"'{_UV}' tool run pip"
        app.run(f"{pip} download -q --no-deps --no-binary {name} {name}=={version}", folder)
        (archive,) = folder.glob("*.tar.gz")
        with tarfile.open(archive) as sources:
            sources.extractall(folder, filter="data")
        archive.unlink()
        (unpacked,) = folder.iterdir()
        for path in list(unpacked.iterdir()):
            path.rename(folder / path.name)
        unpacked.rmdir()
        write(folder, {".gitignore": ".venv\n.mypy_cache\n__pycache__\n"})
        app.run(f"'{_UV}' venv -q --relocatable --no-project --python '{sys.executable}' .venv", folder)
        app.run(f"'{_UV}' pip install -q --link-mode copy --python .venv {' '.join(packages)}", folder)

    return generate


def _go(app, folder):
    for module in ("lib", "svc"):
        (folder / module).mkdir()
        app.run(f"go mod init example.test/{module}", folder / module)
    edits = "-require=example.test/lib@v0.0.0 -replace=example.test/lib=../lib"
    app.run(f"go mod edit {edits}", folder / "svc")


class _Go(App):
    def errors(self, root):
        """`go build` in each module, whose paths are relative to that."""
        found = {(module, error) for module in ("lib", "svc") for error in App.errors(self, root / module)}
        return sorted(
            {e._replace(path=(root / m / e.path).resolve().relative_to(root).as_posix()) for m, e in found}
        )

    def hidden_errors(self, root):
        """The compiler skips a package whose imports do not compile. gopls does not."""
        files = " ".join(f"'{path}'" for path in root.glob("**/*.go"))
        checker = App("gopls", None, f"gopls check {files}", "", _GOPLS, self.tools)
        return checker.errors(root)


def _rust(app, folder):
    app.run("cargo init --lib --name shop --vcs git", folder)
    app.run("cargo generate-lockfile --offline", folder)


def _folders(server):
    return lambda: [Path(folder) for folder in servers.own_folders(server)]


_GOPLS = r"^(?P<path>\S.*?\.go):(?P<line>\d+):"
_FLASK = "blinker==1.9.0 click==8.1.8 itsdangerous==2.2.0 jinja2==3.1.6 markupsafe==3.0.3 werkzeug==3.1.5"
_FLASK += " asgiref==3.11.0 python-dotenv==1.2.1 pytest==8.4.2 mypy==1.19.1 pyright==1.1.408"

APPS = {
    app.name: app
    for app in (
        _Python(
            "flask",
            _from_sdist("flask", "3.1.3", _FLASK),
            check="mypy --no-pretty && pyright",
            build="",
            error=r"^ *(?P<path>\S.*?\.py):(?P<line>\d+)(?::\d+ -|:) error",
        ),
        _Python(
            "django",
            _from_sdist("django", "5.2.20", "asgiref==3.11.1 sqlparse==0.5.3 ty==1.5.0"),
            check="ty check --output-format concise --ignore all --error "
            + _RUN_TIME.replace(" ", " --error "),
            build="",
            error=r"^(?P<path>\S.*?):(?P<line>\d+):\d+: error\[(?P<code>.*?)\]",
        ),
        _Go("go", _go, check="go build -gcflags=-e ./...", build="", error=_GOPLS, tools=_folders("gopls")),
        App(
            "rust",
            _rust,
            check="cargo check --all-targets --keep-going --message-format short",
            build="",
            error=r"^(?P<path>\S.*?\.rs):(?P<line>\d+):\d+: error(?:\[(?P<code>\w+)\])?",
            tools=_folders("rust-analyzer"),
        ),
    )
}
