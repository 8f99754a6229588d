"""The real Gemini CLI, Qwen Code, Copilot CLI, opencode, Kilo and pi, set up from an installed wheel."""

import shutil
import sys

import pytest

from pull2push.install.bundled import PLUGIN
from tests.support import agents, clients, package
from tests.support.agents import END

pytestmark = [pytest.mark.large, pytest.mark.timeout(600)]

FILES = {
    "price.ts": "export function price(cents: number) {\n  return cents;\n}\nlet old: string = 1;\n",
    "cart.ts": 'import { price } from "./price";\nexport const total = price(1);\n',
    "notes.ts": "export const a = 1;\n",
}
OLD = "not assignable to type 'string'"
EDITED, CALLER, SHELL = "Cannot find name 'inEdited'", "parameter of type 'Set", "Cannot find name 'byShell'"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    return package.install(package.build(folder), folder)


def move_in(world, command, *kinds):
    world.home = clients.Home(world.home.path, command, *(path for each in kinds for path in each.programs()))
    world.typescript(FILES, git=True)


def snapshot(home):
    """Everything but pull2push's own folder."""
    paths = (path for path in home.path.rglob("*") if not path.is_relative_to(home.own))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def marks(text):
    return [mark for mark in (OLD, EDITED, CALLER, SHELL) for _ in range(text.count(mark))]


@pytest.mark.parametrize("name", agents.ALL)
def test_from_setup_to_uninstall(world, command, name):
    kind = agents.ALL[name]
    agent = kind(requests_wanted=7) if issubclass(kind, agents.Opencode) else kind()
    move_in(world, command, agent)
    home, price = world.home, world.root / "price.ts"
    before = snapshot(home)
    home.run("pull2push", "setup", "-y")
    added = {path for path, content in snapshot(home).items() if content and path not in before}

    steps = [
        agent.read(price),
        agent.edit(price, "return cents", "return inEdited"),
        agent.edit(price, "cents: number", "cents: Set<string>"),
        agent.shell("echo 'byShell;' >> notes.ts; exit 3"),
        agent.mcp("hover", file=str(price), symbol="price"),
        END,
    ]
    seen = agent.run(home, world.root, steps)
    assert list(map(marks, seen[:5])) == [[], [EDITED], [CALLER], [SHELL], []], seen
    assert "&lt;" not in "".join(seen)
    assert "price(cents: Set" in seen[4]
    # The turn goes on once, for the errors that it would leave.
    [at_the_end] = seen[5:]
    assert marks(at_the_end) == [EDITED, CALLER, SHELL], at_the_end
    assert len(world.running()) == 1

    assert "start pull2push" in home.run("pull2push", "doctor", cwd=world.root).stdout
    used = snapshot(home)
    home.run("pull2push", "uninstall", "-y")
    left = snapshot(home)
    assert {path for path, content in used.items() if content and left.get(path) != content} == added


@pytest.mark.parametrize("name", [name for name in agents.ALL if name != "kilo"])
def test_an_agent_works_on_when_pull2push_was_removed_without_uninstall(world, name):
    agent, python = agents.ALL[name](), world.folder / "python"
    move_in(world, python, agent)
    setup = f"import sys, pull2push.cli; sys.executable = {str(python)!r}; pull2push.cli.main()"
    world.home.run(sys.executable, "-c", setup, "setup", "-y")
    # By files, as Qwen Code on a busy machine can lose what a command prints.
    seen = agent.run(world.home, world.root, [agent.shell(f"touch {n}.txt") for n in (1, 2)])
    assert (sorted(path.name for path in world.root.glob("*.txt")), len(seen)) == (["1.txt", "2.txt"], 2), (
        seen
    )
    if name in ("opencode", "pi"):
        assert [text.count("could not check") for text in seen] == [1, 0]


@pytest.mark.parametrize("beside_its_own", [False, True])
@pytest.mark.parametrize("name", ["qwen", "copilot"])
def test_an_agent_that_loads_claude_codes_plugin_is_told_once(world, command, name, beside_its_own):
    agent = agents.ALL[name]()
    move_in(world, command, agent)
    plugin = shutil.copytree(PLUGIN, world.folder / "plugin")
    # Under another name, so that Qwen Code takes it beside ours, and with the `args` of the first release.
    for manifest in (plugin / ".claude-plugin").iterdir():
        manifest.write_text(manifest.read_text().replace('"pull2push"', '"borrowed"'))
    hooks = plugin / "hooks/hooks.json"
    hooks.write_text(hooks.read_text().replace('"pull2push hook"', '"pull2push", "args": ["hook"]'))
    if name == "qwen":
        world.home.run("qwen", "extensions", "install", f"{plugin}:borrowed", "--consent")
    else:
        world.home.run("copilot", "plugin", "install", plugin, env={"COPILOT_OFFLINE": "true"})
    if beside_its_own:
        world.home.run("pull2push", "setup", "-y")

    seen = agent.run(world.home, world.root, [agent.shell("echo 'byShell;' >> notes.ts")])
    assert not any("usage" in text for text in seen)
    # Copilot CLI has no PostToolBatch, so that plugin alone reaches it only at the end of the turn.
    after_step = [SHELL] * (beside_its_own or name == "qwen")
    assert list(map(marks, seen)) == [after_step, [SHELL]], seen


def test_cline_with_the_hooks_of_the_manual(world, command):
    agent, price = agents.Cline(), world.root / "price.ts"
    move_in(world, command, agent)
    for event in ("TaskStart", "PreToolUse", "PostToolUse"):
        hook = world.home.path / ".cline/hooks" / event
        hook.parent.mkdir(parents=True, exist_ok=True)
        hook.write_text("#!/bin/sh\nexec pull2push hook\n")
        hook.chmod(0o755)
    steps = [
        agent.read(price),
        agent.edit(price, "cents: number", "cents: Set<string>"),
        agent.shell("echo 'byShell;' >> notes.ts; exit 3"),
    ]
    seen = agent.run(world.home, world.root, steps)
    assert list(map(marks, seen)) == [[], [CALLER], [SHELL]], seen


def test_two_agents_in_one_checkout_share_a_backend_and_hear_only_their_own(world, command):
    first, second = agents.Pi(), agents.Copilot()
    move_in(world, command, first, second)
    world.home.run("pull2push", "setup", "-y")
    price, meanwhile = world.root / "price.ts", []

    def while_the_first_thinks():
        meanwhile.extend(second.run(world.home, world.root, [second.shell("echo 'byShell;' >> notes.ts")]))
        return first.edit(price, "return cents", "return inEdited")

    seen = first.run(world.home, world.root, [first.read(price), while_the_first_thinks])
    assert list(map(marks, meanwhile)) == [[SHELL], [SHELL]]
    assert list(map(marks, seen)) == [[], [EDITED], [EDITED]], seen
    assert [backend["starts"] for backend in world.running()] == [1]
