"""Each real server other than TypeScript 7, through `lsp`, `hook` and `check`."""

import json
import re
import shutil

import pytest

from pull2push.install.bundled import PLUGIN
from tests.support import claude, clients, samples, servers
from tests.support.peer import wait_until
from tests.support.samples import MORE_SAMPLES, SAMPLES, files_in

_SLOW = (*servers.LARGE, "typescript-language-server")
NAMES = [pytest.param(name, marks=[pytest.mark.large] * (name in _SLOW)) for name in SAMPLES]


def problems(client, name, number):
    """Wait until a file has problems on this many lines."""

    def lines():
        items = client.view.get(client.uri(name), ())
        return {item["range"]["start"]["line"] for item in items if item.get("severity", 1) <= 2}

    client.until(lambda: client.errors(name) is not None and len(lines()) == number)


def sure(text):
    """The files in a report that leaves no doubt."""
    assert not any(words in text for words in ("may be older", "could not check", "still checking")), text
    return files_in(text)


@pytest.mark.parametrize("name", NAMES)
def test_lsp_shows_a_break_its_fix_and_a_change_on_disk(world, name, mode):
    sample = samples.install(world, name)
    client = world.spawn(mode, "--server", name)
    client.initialize({"textDocument": {"publishDiagnostics": {}}}, rootPath=str(world.root))
    client.open(sample.file, language=sample.language)
    problems(client, sample.file, 1)
    client.edit(sample.file, sample.broken)
    problems(client, sample.file, 2)
    client.edit(sample.file, sample.text)
    problems(client, sample.file, 1)
    if sample.library:
        world.write({sample.library: sample.changed_library})
    elif mode == "--agent":
        world.write({sample.file: sample.broken})
    else:
        return  # an editor's buffer hides the only file that matters
    problems(client, sample.file, 2)


@pytest.mark.parametrize("name", NAMES)
def test_the_hook_and_check_from_a_cold_start(world, name):
    sample = samples.install(world, name)
    agent = world.agent().start()
    change = {sample.file: sample.broken}
    expected = [sample.file]
    if sample.library:
        change[sample.library] = sample.changed_library
        expected = sorted([sample.file, sample.file, sample.caller])
    assert sure(agent.shell(change)) == expected
    assert (agent.shell(), sure(agent.stop())) == ("", expected if name != "css" else [])

    with_old = sorted([*expected, sample.file])
    for arguments in ([], ["--all"]):
        assert sure(world.run("check", *arguments).stdout) == with_old

    world.git("checkout", ".")
    assert f"{len(expected)} fixed, none still there" in agent.shell()
    text = agent.shell({sample.file: sample.reworded})
    # The old error stops the Rust compiler, which is said as soon as the verdict is there.
    assert text == "" or (name, "can hide others" in text, files_in(text)) == ("rust-analyzer", True, [])
    done = world.run("check", sample.file)
    assert (done.returncode, files_in(done.stdout)) == (0 if name == "css" else 1, [sample.file])
    assert sure(agent.shell({sample.file: sample.broken})) == [sample.file]


@pytest.mark.parametrize("name", NAMES)
def test_the_hook_after_a_read(world, name):
    sample = samples.install(world, name)
    agent = world.agent().start()
    assert agent.read(sample.file) == ""
    wait_until(world.running)
    assert files_in(world.run("check", sample.file).stdout) == [sample.file]
    assert sure(agent.shell({sample.file: "\n" + sample.broken})) == [sample.file]
    assert "1 fixed, none" in agent.shell({sample.file: sample.text})
    if not sample.library:
        return
    library = sample.others[sample.library]
    assert sure(agent.shell({sample.library: sample.changed_library})) == sorted([sample.caller, sample.file])
    assert "2 fixed, none" in agent.shell({sample.library: library})
    assert sample.file in sure(agent.shell({sample.library: None}))
    assert "fixed, none still there" in agent.shell({sample.library: library})
    assert files_in(world.run("check", "--all").stdout) == [sample.file]


@pytest.mark.large
@pytest.mark.parametrize("name", MORE_SAMPLES)
def test_a_further_server_from_a_cold_start(world, name, tmp_path_factory):
    world.home.env["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("c"))  # short enough for Biome's socket
    sample = samples.install(world, name)
    world.configure(enable=[name], cold_budget_seconds=100)
    agent = world.agent().start()
    assert sure(agent.shell({sample.file: sample.broken})) == [sample.file]
    assert "1 fixed, none" in agent.shell({sample.file: sample.reworded})
    if sample.library:
        text = agent.shell({sample.library: sample.changed_library})
        # Intelephense cannot be shown the past of a file that it has not checked.
        assert (files_in if name == "intelephense" else sure)(text) == sorted([sample.caller, sample.file])
        assert "2 fixed, none" in agent.shell({sample.library: sample.others[sample.library]})
    clean = "".join(
        line for line in sample.text.splitlines(True) if not re.search("old|absent|debugger", line)
    )
    world.write({sample.file: clean})
    done = world.run("check", sample.file)
    assert (done.returncode, files_in(done.stdout)) == (0, []), done.stderr
    assert world.git("status", "--porcelain", "--ignored") == f" M {sample.file}\n"


def test_ty_finds_a_caller_that_does_not_name_the_changed_module(world):
    sample = samples.install(world, "ty")
    chain = {f"m{n}.py": f"from m{n - 1} import price\n" for n in range(1, 4)}
    old = {f"old{n}.py": "old: str = 1\n" for n in range(100)}
    world.write(
        chain | old | {"m0.py": "from price import price\n", "z.py": "from m3 import price\nprice(1)\n"}
    )
    text = world.agent().start().shell({sample.library: sample.changed_library})
    assert sure(text) == ["cart.py", "main.py", "z.py"]
    assert "covers" not in text


@pytest.mark.large
def test_an_error_that_only_the_rust_compiler_finds(world):
    sample = samples.install(world, "rust-analyzer")
    moved = "pub fn NAME(s: String) { drop(s); drop(s); }\n"
    base = "pub mod cart;\npub mod price;\n" + moved.replace("NAME", "old")
    world.write({sample.file: base})
    agent = world.agent().start()
    # The compiler reads the disk, so with no earlier run the past of its errors cannot be known.
    text = agent.shell({sample.file: base + "\n"})
    assert (files_in(text), text.count("may be older")) == ([sample.file], 1)
    assert sure(agent.shell({sample.caller: moved.replace("NAME", "new")})) == [sample.caller]


@pytest.mark.large
def test_rust_without_a_manifest_is_not_called_clean(world):
    samples.find(world, "rust-analyzer")
    world.write({"lone.rs": "fn main() { missing(); }\n"})
    done = world.run("check", "--server", "rust-analyzer", "lone.rs")
    assert done.returncode == 2
    assert "rust-analyzer cannot check this project: Failed to discover workspace" in done.stderr


def test_ty_and_ruff_as_one_server(world, mode):
    samples.find(world, "ty")
    world.write({"a.py": "import os\n\nwrong: int = 'one'\nspaced   = wrong\n"})
    client = world.spawn(mode, "--server", "ruff", "--server", "ty")
    actions = {"dataSupport": True, "resolveSupport": {"properties": ["edit"]}}
    client.initialize({"textDocument": {"codeAction": actions}, "workspace": {"applyEdit": True}})
    client.open("a.py", language="python")
    client.until(lambda: {"F401", "invalid-assignment"} <= set(client.errors("a.py") or ()))
    assert 'Literal["one"]' in str(client.hover("a.py", 2, 1))
    options = {"options": {"tabSize": 4, "insertSpaces": True}}
    assert "spaced = wrong" in str(client.call("textDocument/formatting", client.at("a.py") | options))
    span = {"start": {"line": 0, "character": 0}, "end": {"line": 3, "character": 0}}
    context = {"range": span, "context": {"diagnostics": client.view[client.uri("a.py")]}}
    offered = client.call("textDocument/codeAction", client.at("a.py") | context)
    titles = " ".join(action["title"] for action in offered)
    assert ("Remove unused import" in titles, "invalid-assignment" in titles) == (True, True), titles
    fix = next(action for action in offered if action.get("kind") == "source.fixAll.ruff")
    assert (fix if "edit" in fix else client.call("codeAction/resolve", fix))["edit"]


@pytest.mark.parametrize("link", [False, True])
def test_claude_code_is_shown_ty_and_ruff_for_one_edit(world, link):
    world.home = clients.Home(world.home.path, claude.executable())
    samples.install(world, "ty")
    world.configure(enable=["ty", "ruff"])
    plugin = shutil.copytree(PLUGIN, world.folder / "plugin")
    if link:
        entry = {"command": "pull2push", "args": ["lsp"], "extensionToLanguage": {".py": "python"}}
        (plugin / ".lsp.json").write_text(json.dumps({"pull2push": entry}))
    file = world.root / "main.py"
    edit = claude.edit(file, "total = price(1)", 'import os\ntotal = price("one")')
    seen = claude.run(world.home, world.root, [claude.read(file), edit, claude.shell("true")], plugin=plugin)
    for message in ("Argument to function `price` is incorrect", "`os` imported but unused"):
        assert [text.count(message) for text in seen[:3]] == [0, 1, 0], seen
    assert "is not assignable to" not in "".join(seen)
