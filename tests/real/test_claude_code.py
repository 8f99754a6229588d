"""The real Claude Code, with the plugin and a scripted model."""

import shutil

import pytest

from pull2push.install.bundled import PLUGIN
from tests.support import claude, clients
from tests.support.claude import END, delegate, edit, lsp, read, shell

FILES = {
    "price.ts": "export function price(cents: number) {\n  return cents;\n}\nlet s: string = 1;\n",
    "index.ts": 'export * from "./price";\n',
    "cart.ts": 'import { price } from "./index";\nexport const total = price(1);\n',
    "notes.ts": "export const a = 1;\nconst unusedHint = 1;\n",
}


@pytest.fixture
def play(world):
    world.home = clients.Home(world.home.path, claude.executable())
    world.typescript(FILES, git=True)
    return lambda steps, plugin=PLUGIN: claude.run(world.home, world.root, steps, plugin=plugin)


def test_each_breaking_step_is_shown_once_in_the_very_next_request(world, play):
    price, notes = world.root / "price.ts", world.root / "notes.ts"
    script = [
        (shell("echo 'firstByShell;' >> cart.ts"), "firstByShell"),
        (read(price) + read(notes), None),
        (edit(notes, "a = 1", "a = 1 + firstEdit"), "firstEdit"),
        (edit(notes, "Hint = 1", "Hint = 1 + secondEdit"), "secondEdit"),
        (edit(price, "cents: number", "cents: boolean"), "parameter of type 'boolean'"),
        (shell("echo 'shellToOpenFile;' >> notes.ts"), "shellToOpenFile"),
        (delegate(), None),
        (read(price), None),
        (edit(price, "return cents", "return delegated"), "delegated"),
        (END, "delegated"),  # its open error makes the delegate go on, once
        (END, "delegated"),  # the parent learns what its delegate left behind
        (shell("true"), None),
    ]
    *seen, at_the_end = play([step for step, _ in script])
    assert "your changes leave" in at_the_end
    # Claude Code shows its model the reason for going on twice.
    seen[9] = seen[9].partition("SubagentStop hook blocking error")[0]
    marks = {mark: mark if " " in mark else f"Cannot find name '{mark}'" for _, mark in script if mark}
    for (_, expected), text in zip(script, seen, strict=True):
        counts = {mark: text.count(message) for mark, message in marks.items() if message in text}
        assert counts == ({expected: 1} if expected else {}), text
        assert "never read" not in text
        assert "not assignable to type 'string'" not in text
    assert "new-diagnostics" in seen[3]
    assert "pull2push: 1 new error" in seen[8]


def test_an_error_that_is_fixed_and_comes_back_is_shown_again(world, play):
    price = world.root / "price.ts"
    there, back = (
        edit(price, "cents: number", "cents: boolean"),
        edit(price, "cents: boolean", "cents: number"),
    )
    *seen, _ = play([read(price), edit(price, "return cents", "return (cents)"), there, back, there])
    assert [text.count("parameter of type 'boolean'") for text in seen] == [0, 0, 1, 0, 1]


def test_stop_continues_the_turn_once_for_an_error_never_shown(world, play):
    world.configure(feedback="turn")
    after_step, after_stop = play([shell("echo 'afterTheLastStep;' > notes.ts")])
    assert "Cannot find" not in after_step
    assert after_stop.count("notes.ts:1:1 error TS2304: Cannot find name 'afterTheLastStep'.") >= 1


def test_hover_definition_and_references(world, play):
    cart = world.root / "cart.ts"
    hover, definition, references = play(
        [lsp(name, cart, 2, 23) for name in ("hover", "goToDefinition", "findReferences")]
    )
    assert "price(cents: number): number" in hover
    assert "price.ts:1:17" in definition
    assert "3 references" in references


def test_without_hooks_the_error_is_pushed(world, play):
    plugin = shutil.copytree(PLUGIN, world.folder / "plugin", ignore=shutil.ignore_patterns("hooks"))
    notes = world.root / "notes.ts"
    # A request that is answered after the edit was sent proves that the push came before the next step.
    steps = [read(notes), edit(notes, "a = 1", "a = pushed"), *[lsp("findReferences", notes, 1, 14)] * 3]
    assert "".join(play(steps, plugin)).count("Cannot find name 'pushed'") == 1
