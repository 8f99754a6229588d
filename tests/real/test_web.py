"""Stock applications with their own checkers and real servers, through the hook."""

import json
import re

import pytest

from tests.bench.apps import Session
from tests.support import apps, npm

pytestmark = [pytest.mark.large, pytest.mark.timeout(600)]


def errors(text):
    return sorted({f"{m[1]}:{m[2]}" for m in re.finditer(r"^(\S.*?):(\d+):\d+ error", text, re.MULTILINE)})


def turn(agent, files):
    """What the agent is told within the step, and in all."""
    agent.send("UserPromptSubmit")
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    in_step = agent.shell(files)
    return in_step, f"{in_step}\n{agent.stop()}"


def start(world, name, files, *, trusted=True):
    app = apps.APPS[name]
    app.copy(world.root, files)
    apps.settle_in(world, app)
    world.configure(cold_budget_seconds=55, stop_budget_seconds=55)
    assert not trusted or world.run("trust").returncode == 0
    return world.agent().start()


def assert_a_server_answered(world, name):
    """The verdict alone would give the same errors, only later."""
    assert name in [backend["server"] for backend in world.running()]
    assert "check failed" not in (world.home.own / "pull2push.log").read_text()
    assert world.status()["projects"][0]["disagreements"] == {"missed": 0, "refuted": 0}


@pytest.mark.parametrize(("name", "edits"), [("vite", 6), ("nest", 3), ("vue", 3)])
def test_an_agent_is_told_the_new_errors_of_the_applications_own_checker(world, name, edits):
    world.configure(cold_budget_seconds=55, stop_budget_seconds=55)
    trials = list(Session(world, name, seed=1).play(edits))
    assert any(trial.new for trial in trials)
    assert [str(trial) for trial in trials if trial.missed or trial.false or trial.old or trial.gaps] == []
    assert_a_server_answered(world, "vue-tsserver" if name == "vue" else "typescript")


def test_a_sveltekit_route_is_judged_by_freshly_generated_types(world):
    load = 'import type { PageLoad } from "./$types";\nexport const load: PageLoad = () => ({ %s: 1 });\n'
    page = '<script lang="ts">\n  let { data } = $props();\n</script>\n{data.%s.toFixed()}\n{old}\n'
    route = {"src/routes/cart/+page.ts": load % "sum", "src/routes/cart/+page.svelte": page % "sum"}
    agent = start(world, "sveltekit", route)
    both = {"src/routes/cart/+page.ts": load % "total", "src/routes/cart/+page.svelte": page % "total"}
    assert errors(turn(agent, both)[1]) == []
    told = turn(agent, {"src/routes/cart/+page.ts": load % "due"})[1]
    assert errors(told) == ["src/routes/cart/+page.svelte:4"]
    assert "due" in (world.root / ".svelte-kit/types/src/routes/cart/proxy+page.ts").read_text()
    assert world.git("status", "--porcelain", "--untracked-files").count("\n") == 2


def test_the_old_errors_of_a_component_that_could_not_be_parsed_do_not_come_back_as_new(world):
    name, text = "src/lib/Card.svelte", '<script lang="ts"></script>\n{old}\n'
    agent = start(world, "sveltekit", {name: text})
    assert errors(turn(agent, {name: text + "{#if}\n"})[1]) == [f"{name}:3"]
    assert errors(turn(agent, {name: text + "<hr />\n"})[1]) == []
    assert_a_server_answered(world, "svelteserver")


def test_a_changed_function_breaks_an_astro_page(world):
    page = '---\nimport { fee } from "../fee";\n---\n<p>é {fee(1)}</p>\n<p>{old}</p>\n'
    fee = "export const fee = (cents: number) => cents;\n"
    agent = start(world, "astro", {"src/fee.ts": fee, "src/pages/café.astro": page})
    for told in turn(agent, {"src/fee.ts": fee.replace("number", "string")}):
        assert errors(told) == ["src/pages/café.astro:4"]
    assert_a_server_answered(world, "astro-ls")


def test_angular_templates_are_checked_although_typescript_has_an_old_error(world):
    component = 'import { Component } from "@angular/core";\n@Component({ templateUrl: "./cart.html" })\n'
    files = {"src/app/cart.ts": f"{component}export class Cart {{ sum = 1; old: string = 1; }}\n"}
    agent = start(world, "angular", files | {"src/app/cart.html": "{{ sum }}\n"})
    for told in turn(agent, {"src/app/cart.html": "{{ total }}\n<no-such />\n"}):
        assert errors(told) == ["src/app/cart.html:1", "src/app/cart.html:2"]
        assert "error TS2339" in told and "error NG8001" in told
    assert_a_server_answered(world, "angular-tsserver")


def test_without_trust_an_import_of_a_component_is_no_error_and_the_gap_is_said_once(world):
    agent = start(world, "vue", {}, trusted=False)
    (world.home.own / "typescript-6.0.3").symlink_to(npm.install("typescript-6.0.3", "typescript@6.0.3"))
    files = {
        "src/all.ts": 'export { default } from "./App.vue";\n',
        "src/n.ts": "export let n: number = '';\n",
    }
    told = turn(agent, files)[1]
    assert errors(told) == ["src/n.ts:1"]
    told += turn(agent, {"src/n.ts": None, "src/App.vue": "<template>{{ unknown }}</template>\n"})[1]
    assert told.count("pull2push trust") == 1
    checked = world.run("check")
    assert (checked.returncode, errors(checked.stdout)) == (2, [])


def test_typescript_reads_components_through_the_projects_content_mapper(world):
    card = '<script setup lang="ts">\nimport { fee } from "./fee";\n</script>\n'
    card += "<template>{{ fee(1) }}</template>\n"
    fee = "export const fee = (cents: number) => cents;\n"
    options = {"strict": True, "noEmit": True, "module": "preserve", "skipLibCheck": True}
    tsconfig = {"compilerOptions": options, "contentMappers": [{"package": "vize", "extensions": [".vue"]}]}
    agent = start(world, "vize", {"tsconfig.json": json.dumps(tsconfig), "fee.ts": fee, "Card.vue": card})
    files = {"fee.ts": fee.replace("number", "string"), "main.ts": 'export { default } from "./Card.vue";\n'}
    for told in turn(agent, files):
        assert errors(told) == ["Card.vue:4"]
    assert_a_server_answered(world, "typescript-mapped")


def test_a_deleted_next_page_is_no_error_in_the_generated_list_of_routes(world):
    agent = start(world, "next", {})
    assert "page.js" in (world.root / ".next/types/validator.ts").read_text()
    assert errors(turn(agent, {"src/app/page.tsx": None, "src/n.ts": "export let n: 1 = 2;\n"})[1]) == [
        "src/n.ts:1"
    ]
