"""Python projects with no configuration of ours, each judged by the real checker that it has."""

import json
import os
import subprocess
import sys

import pytest

from pull2push.config import trust
from pull2push.engine.detection import describe
from tests.support import samples
from tests.support.samples import files_in

MANIFEST = '[project]\nname = "shop"\nversion = "1"\n'
FEES = "def fee(n: int) -> int:\n    return n\n"
TWO_PARAMETERS = "def fee(n: int, rate: int) -> int:\n    return n * rate\n"
BILL = "from fees import fee\n\nfee(1)\n"
SETTINGS = {
    "mypy": "[tool.mypy]\n",
    "pyright": "[tool.pyright]\n",
    "basedpyright": '[tool.basedpyright]\ntypeCheckingMode = "basic"\n',
    "pyrefly": "[tool.pyrefly]\n",
    "ty": "[tool.ty]\n",
}


def begin(world, files, *, trusted=True, uses=None):
    if uses:
        samples.find(world, uses)
    world.write({".gitignore": ".venv\n", "pyproject.toml": MANIFEST} | files)
    world.commit()
    if trusted:
        assert world.run("trust").returncode == 0
    return world.agent().start()


def turn(agent, files):
    """What the agent is told in the step, or else by the end of the turn."""
    return agent.shell(files) or agent.stop()


def environment(folder, *editable):
    """Returns its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("**/site-packages"))
    (packages / "own.pth").write_text("".join(f"{path}\n" for path in editable))
    return packages


def notebook(*cells):
    code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    heading = {"cell_type": "markdown", "metadata": {}, "source": ["# Fees"]}
    cells = [heading, *(code | {"source": text.splitlines(True)} for text in cells)]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def checkers(world):
    parts = describe(str(world.root), world.home.env)
    return sorted(
        (os.path.relpath(part.folder, world.root), part.checker.name) for part in parts if part.checker
    )


def test_with_no_checker_only_what_fails_at_run_time_is_told(world):
    agent = begin(world, {"fees.py": FEES, "bill.py": BILL + "old\n"}, trusted=False)
    runs = """\
import pytest, yaml, fees
from fees import fee
wrong: int = "text"
fee("1").anything
try:
    unicode
    from fees import newer
except (NameError, ImportError):
    pass
with pytest.raises(TypeError):
    fee()
hidden  # noqa: F821
fees.outbox = []
print(fees.outbox)
class Mixin:
    def __init__(self, n):
        super().__init__(n)
"""
    starred = "from numpy import *\nzeros(3)\n"
    assert agent.shell({"runs.py": runs, "starred.py": starred}) == agent.stop() == ""
    text = agent.shell(
        {"fails.py": "import fees\nfrom fees import gone\nfees.absent\nunknown\nfees.fee(m=1, n=1)\n"}
    )
    assert [line.split(":")[1] for line in text.splitlines()[1:]] == ["2", "3", "4", "5"], text
    assert files_in(agent.shell({"fails.py": "x = = 1\n"})) == ["fails.py"]
    agent.shell({"fails.py": None, "runs.py": None})
    assert "bill.py:1:6 error import-not-found" in turn(agent, {"fees.py": None})
    assert world.git("status", "--porcelain", "--ignored") == " D fees.py\n?? starred.py\n"


def test_a_cold_check_knows_that_a_deleted_module_was_the_projects_own(world):
    begin(world, {"fees.py": FEES, "bill.py": BILL + "import yaml\n"}, trusted=False)
    world.run("stop")
    world.write({"fees.py": None})
    assert files_in(world.run("check").stdout) == ["bill.py"]


@pytest.mark.parametrize(
    "name", [name if name == "ty" else pytest.param(name, marks=pytest.mark.large) for name in SETTINGS]
)
def test_the_configured_checker_judges_and_old_errors_stay_old(world, name):
    old = 'from fees import fee\n\nold: int = "é😀"\n'
    files = {"pyproject.toml": MANIFEST + SETTINGS[name], "fees.py": FEES, "bill.py": BILL, "old.py": old}
    agent = begin(world, files, uses=None if name in ("mypy", "ty") else name)
    assert agent.shell({"pyproject.toml": files["pyproject.toml"] + "# note\n"}) == agent.stop() == ""
    # The same size, and most likely the same second, which mypy's cache would take for the same text.
    text = agent.shell({"fees.py": FEES.replace("int", "str")})
    assert (files_in(text), "may be older" in text) == (["bill.py"], False), text
    assert files_in(world.run("check", "--all").stdout) == ["bill.py", "old.py"]
    assert name in world.run("config", "show").stdout.partition("Python")[2]
    assert "1 fixed, none" in agent.shell({"fees.py": FEES})
    assert files_in(agent.shell({"fees.py": None})) == ["bill.py", "old.py"]
    assert world.git("status", "--porcelain", "--ignored") == " D fees.py\n M pyproject.toml\n"


@pytest.mark.large
def test_mypy_keeps_its_own_rules_and_says_what_it_leaves_out(world):
    settings = "[mypy]\nstrict = true\nfiles = src\npretty = true\n"
    agent = begin(world, {"mypy.ini": settings, "src/fees.py": FEES, "tests/test_fees.py": ""})
    text = agent.shell(
        {"src/bill.py": 'from fees import fee\nfee("1")  # type: ignore[arg-type]\ndef f(x): ...\n'}
    )
    assert (files_in(text), "src/bill.py:3:1 error no-untyped-def" in text) == (["src/bill.py"], True)
    assert "Add it to `files`" in agent.shell({"src/bill.py": None, "tests/test_fees.py": "x = 1\n"})
    assert world.run("check").returncode == 2


@pytest.mark.large
def test_mypy_is_given_the_packages_if_two_modules_share_a_name(world):
    twins = {"a/conftest.py": "", "b/conftest.py": "", "shop/__init__.py": ""}
    agent = begin(world, {"pyproject.toml": MANIFEST + SETTINGS["mypy"]} | twins)
    assert files_in(agent.shell({"shop/__init__.py": 'n: int = "a"\n'})) == ["shop/__init__.py"]


@pytest.mark.large
def test_pyright_keeps_to_its_include_and_a_comment_opens_no_other_file(world):
    settings = '{\n  // only this\n  "include": ["src"],\n}\n'
    files = {"pyrightconfig.json": settings, "src/fees.py": FEES, "src/bill.py": BILL, "tests/t.py": BILL}
    agent = begin(world, files, uses="pyright")
    assert agent.shell({"src/fees.py": f"# note\n{FEES}"}) == ""
    assert [backend["open_files"] for backend in world.running()] == [1]
    assert files_in(agent.shell({"src/fees.py": TWO_PARAMETERS})) == ["src/bill.py"]
    assert files_in(world.run("check", "--all").stdout) == ["src/bill.py"]


@pytest.mark.parametrize("name", ["ty", pytest.param("pyright", marks=pytest.mark.large)])
def test_a_move_as_the_first_change_is_told_within_the_step(world, name):
    agent = begin(
        world, {"pyproject.toml": MANIFEST + SETTINGS[name], "fees.py": FEES, "bill.py": BILL}, uses=name
    )
    assert files_in(agent.shell({"fees.py": None, "rates.py": FEES})) == ["bill.py"]


@pytest.mark.parametrize("name", ["mypy", "pyright"])
def test_without_trust_no_code_of_the_project_runs_and_the_gap_is_said_once(world, name):
    packages, ran = environment(world.root / ".venv"), world.folder / "ran"
    spy = f"open({str(ran)!r}, 'w')\n"
    (packages / "spy.pth").write_text(f"import os; {spy}")
    (packages / "library.py").write_text("")
    settings = MANIFEST + SETTINGS[name] + 'plugins = ["plugin.py"]\n'
    agent = begin(
        world, {"pyproject.toml": settings, "plugin.py": spy, "fees.py": FEES}, trusted=False, uses="pyright"
    )
    text = agent.shell({"bill.py": "import library\n" + BILL}) + agent.stop()
    assert (files_in(text), text.count("pull2push trust")) == ([], 1), text
    text = agent.shell({"fees.py": TWO_PARAMETERS})
    assert files_in(text) == ["bill.py"]
    assert world.run("check", "fees.py").returncode == 2
    assert not ran.exists()


@pytest.mark.large
def test_an_enabled_pyright_without_trust_calls_no_installed_package_missing(world):
    packages, ran = environment(world.root / ".venv"), world.folder / "ran"
    (packages / "spy.pth").write_text(f"import os; open({str(ran)!r}, 'w')\n")
    (packages / "library.py").write_text("")
    world.configure(enable=["pyright"])
    text = begin(world, {"a.py": ""}, trusted=False, uses="pyright").shell(
        {"a.py": "import library\nimport absent\n"}
    )
    assert (files_in(text), "a.py:2:" in text, ran.exists()) == (["a.py"], True, False), text


@pytest.mark.parametrize("name", ["ty", pytest.param("mypy", marks=pytest.mark.large)])
def test_a_change_reaches_a_sibling_that_is_installed_in_an_environment_elsewhere(world, name):
    store = world.home.path / ".virtualenvs" / "shop"
    environment(store, world.root / "core/src", world.root / "api/src")
    files = {f"{each}/pyproject.toml": MANIFEST + SETTINGS[name] for each in ("core", "api")}
    files |= {
        "core/src/fees/__init__.py": FEES,
        "core/src/fees/py.typed": "",
        "api/src/bill.py": BILL + "fee()\n",
    }
    agent = begin(world, files)
    # The first change alters a manifest too, so that only the copy of the past can tell old from new.
    changes = {
        "core/src/fees/__init__.py": FEES.replace("int", "str"),
        "api/pyproject.toml": files["api/pyproject.toml"] + "#",
    }
    text = turn(agent, changes)
    assert (files_in(text), "api/src/bill.py:3:" in text, "may be older" in text) == (
        ["api/src/bill.py"],
        True,
        False,
    ), text


@pytest.mark.parametrize(
    "name",
    [None, *(pytest.param(name, marks=pytest.mark.large) for name in ("mypy", "pyrefly", "basedpyright"))],
)
def test_a_changed_function_breaks_a_notebook_at_its_line_of_the_file(world, name):
    text = notebook("from fees import fee", "%time x = 1\nfee(1)")
    files = {"pyproject.toml": MANIFEST + SETTINGS.get(name, ""), "fees.py": FEES, "study.ipynb": text}
    agent = begin(world, files, uses=None if name == "mypy" else name)
    line = next(number for number, each in enumerate(text.splitlines(), 1) if '"fee(1)"' in each)
    told = turn(agent, {"fees.py": TWO_PARAMETERS})
    assert (files_in(told), f"study.ipynb:{line}:" in told, "(cell 3, line 2)" in told) == (
        ["study.ipynb"],
        True,
        True,
    ), told


def test_a_siblings_server_tells_its_error_within_the_step(world):
    environment(world.root / ".venv", world.root / "core/src", world.root / "api/src")
    files = {f"{each}/pyproject.toml": MANIFEST for each in ("core", "api")}
    agent = begin(world, files | {"core/src/fees.py": FEES, "api/src/bill.py": BILL}, trusted=False)
    assert files_in(agent.shell({"core/src/fees.py": TWO_PARAMETERS})) == ["api/src/bill.py"]


def test_ty_beside_ruff_says_a_thing_once(world):
    agent = begin(world, {"pyproject.toml": MANIFEST + '[tool.ruff.lint]\nselect = ["F"]\n', "a.py": ""})
    text = agent.shell({"a.py": "import os\nunknown\n"})
    assert (files_in(text), text.count("unknown`"), text.count("F401")) == (["a.py"] * 2, 1, 1), text
    assert files_in(world.run("check").stdout) == ["a.py"] * 2


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"script.py": ""}, []),
        ({"shop/__init__.py": "", "shop/setup.py": ""}, [(".", "ty (run-time errors only)")]),
        ({"api/requirements.txt": "", "api/a.py": ""}, [("api", "ty (run-time errors only)")]),
        ({"setup.cfg": "\ufeff[mypy]\r\n", "a.py": "", "docs/requirements.txt": ""}, [(".", "mypy")]),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["mypy>=1"]\n', "a.py": ""}, [(".", "mypy")]),
        ({"pyproject.toml": "[tool.mypy]\n[tool.ty]\n", "a.py": ""}, [(".", "mypy"), (".", "ty")]),
        (
            {"ty.toml": "", "a/pyproject.toml": "", "b [1]/mypy.ini": "", "a.py": ""},
            [(".", "ty"), ("b [1]", "mypy")],
        ),
        ({"pyproject.toml": "tool = 1\n[[", "a.py": ""}, [(".", "ty (run-time errors only)")]),
    ],
)
def test_what_is_detected(world, monkeypatch, files, expected):
    monkeypatch.setenv("PULL2PUSH_HOME", str(world.home.own))
    world.write(files | {"pull2push.toml": ""})
    trust.vouch(str(world.root))
    assert checkers(world) == expected
