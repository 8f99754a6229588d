"""Whose error it is and how a turn ends, with the real Claude Code and Codex."""

import json
import sys

import pytest

from pull2push.install.bundled import PLUGIN
from tests.support import claude, clients, codex
from tests.support.apps import APPS
from tests.support.peer import wait_until

pytestmark = pytest.mark.large
needs_tmux = pytest.mark.skipif(sys.platform == "win32", reason="it needs tmux")

PAGE = "export const title: string = 'fine';\n"
PAGES = {"app/cart/page.tsx": PAGE, "app/shop/page.tsx": PAGE}
DRAFT = {"draft.ts": "export const half: number = 'typed';\n"}
PLACE = "app/shop/page.tsx:1:"


def move_in(world, client):
    world.home = clients.Home(world.home.path, client.executable())
    world.typescript(PAGES, git=True)
    world.run("setup", "-y")
    if client is codex:
        codex.approve_hooks(world.home)


def breaking(world, client):
    cart, shop = (world.root / name for name in PAGES)
    look = claude.read(cart) + claude.read(shop) if client is claude else codex.shell("cat app/*/page.tsx")
    # The first edit starts Claude Code's link, over which the second one's error could be published.
    old = PAGE.strip()
    return [
        look,
        client.edit(cart, old, old.replace("fine", "good")),
        client.edit(shop, old, old.replace("'fine'", "1")),
    ]


@pytest.mark.parametrize("client", [claude, codex], ids=["claude", "codex"])
def test_an_open_error_is_placed_and_continues_the_turn_once(world, client):
    move_in(world, client)
    *harmless, after_edit, at_the_end = client.run(world.home, world.root, breaking(world, client))
    assert [text.count("pull2push") for text in harmless] == [0, 0], harmless
    assert after_edit.count(PLACE) == 1
    assert PLACE in at_the_end


@pytest.mark.parametrize("client", [claude, codex], ids=["claude", "codex"])
def test_the_persons_broken_save_does_not_continue_a_turn(world, client):
    def save_and_end():
        world.write(DRAFT)
        return client.END

    move_in(world, client)
    seen = client.run(world.home, world.root, [*breaking(world, client)[:2], save_and_end])
    assert len(seen) == 2


@needs_tmux
def test_plan_mode_never_continues_a_turn(world):
    def switch_and_end():
        screen.press("BTab")
        screen.shows("plan mode on")
        return claude.END

    move_in(world, claude)
    steps = [claude.shell("echo 'absent;' > new.ts"), switch_and_end]
    with claude.interactive(world.home, world.root, steps) as (screen, requests):
        screen.enter("break it")
        screen.shows("done")
        screen.enter("and now?")
        wait_until(lambda: "and now?" in claude.news(requests[-1]))
    assert "Cannot find name 'absent'" in claude.news(requests[1])
    assert "your changes leave" not in json.dumps(requests[2])


def test_a_resumed_session_is_told_its_open_errors_again(world):
    move_in(world, claude)
    claude.run(world.home, world.root, breaking(world, claude))
    seen = claude.run(world.home, world.root, [claude.shell("true")], options=["--continue"])
    assert PLACE in claude.news(seen.requests[0]) + seen[0]


@needs_tmux
def test_a_person_at_a_terminal(world):
    move_in(world, claude)
    with claude.interactive(world.home, world.root, breaking(world, claude)) as (screen, requests):
        screen.enter("change the titles")
        screen.shows("pull2push: the agent left 1 error")
        assert [PLACE in claude.news(request) for request in requests] == [False, False, False, True, True]
        assert PLACE in screen.text().rpartition("the agent left")[2]

        world.write(DRAFT)
        answers = screen.text().count("done")
        screen.enter("what is a page?")
        screen.shows("done", answers + 1)
        screen.enter("and a layout?")
        wait_until(lambda: "and a layout?" in claude.news(requests[-1]))
        assert len(requests) == 7
    checks = json.loads(world.run("doctor", "--json").stdout)["checks"]
    assert any("trust it in: claude" in check["text"] for check in checks if check["subject"] == "trust")


def test_breaks_that_a_guess_would_miss_reach_claude_code_in_a_stock_vite_app(world):
    world.home = clients.Home(world.home.path, claude.executable())
    app = APPS["vite"]
    app.copy(world.root)
    world.home.env["PATH"] = app.path(world.home.env["PATH"])
    world.write(
        {
            "src/Help.tsx": "export function Help() { return <p /> }\n",
            "src/routes.ts": "export const r = ['/csv-import', () => import('./Help').then((m) => m.Help)]\n",
            "src/gap.ts": "export type Gap = ' ' | ''\n",
            "src/layout.ts": "import type { Gap } from './gap'\nexport const gap: Gap = ' '\n",
            "src/shop.d.ts": "declare namespace Shop {\nexport interface Item { id: number }\n}\n",
            "src/item.ts": "export const item: Shop.Item = { id: 1 }\n",
        }
    )
    world.commit()
    assert app.errors(world.root) == []
    page, gap = world.root / "src/Help.tsx", world.root / "src/gap.ts"
    steps = [
        claude.read(page) + claude.read(gap),
        claude.edit(page, "Help()", "Manual()"),
        claude.edit(gap, "' '", "'  '"),
        claude.shell(
            "echo 'declare namespace Shop {\nexport interface Item { id: string }\n}' > src/shop.d.ts"
        ),
    ]
    seen = claude.run(world.home, world.root, steps, plugin=PLUGIN)
    errors = app.errors(world.root)
    assert [error.path for error in errors] == ["src/item.ts", "src/layout.ts", "src/routes.ts"]
    for error in errors:
        assert f"{error.path}:{error.line}:" in "".join(seen)
