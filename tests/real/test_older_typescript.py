"""TypeScript 7 gives the quick pass for an older project, under the options of the project's own compiler."""

import json
import shutil

import pytest

from tests.bench.accuracy import compiled, told
from tests.support import npm
from tests.support.mcp import Mcp

FILES = {
    "base.json": '{"compilerOptions": {"baseUrl": "src", "paths": {"~tax": ["lib/tax"]}, /* old */ }}',
    "tsconfig.json": json.dumps(
        {"extends": "./base.json", "compilerOptions": {"noEmit": True, "lib": ["es5"]}, "include": ["src"]}
    ),
    "node_modules/@types/host/index.d.ts": "declare const host: { port: number };",
    "node_modules/sealed/package.json": '{"name": "sealed", "exports": {".": "./index.js"}}',
    "node_modules/sealed/deep.d.ts": "export declare const deep: number;",
    "src/request.d.ts": "declare function get(): void;\ndeclare namespace get { const a: 1 }\nexport = get;",
    "src/lib/tax.ts": "export const tax = (cents: number) => cents;\n",
    "src/bill.ts": 'import { tax } from "lib/tax";\ntax(1);\n',
    "src/quote.ts": 'import { tax } from "~tax";\ntax(2);\n',
}
# Each line is an error to TypeScript 7 as it comes.
OLD_STYLE = """import "./theme.css";
import { deep } from "sealed/deep";
import * as get from "./request";
export function port(fallback) { return host.port || deep || fallback; }
export const name: string = null;
get();
"""


@pytest.fixture(params=["5.9.3", pytest.param("4.9.5", marks=pytest.mark.large)])
def tsc(request, world):
    """The command of the project's own compiler."""
    installed = npm.install(f"typescript-{request.param}", f"typescript@{request.param}")
    shutil.copytree(installed / "node_modules", world.root / "node_modules")
    world.write(FILES)
    assert not world.run("trust").returncode
    return [shutil.which("node"), world.root / "node_modules/typescript/bin/tsc", "-p", "."]


def places(errors):
    return sorted((error.file, error.code, error.place) for error in errors)


def test_errors_come_without_waiting_for_the_old_compiler_and_none_is_false(world, tsc):
    agent = world.agent().start()
    text = agent.shell({"src/lib/tax.ts": "export const tax = (cents: string) => cents;\n"})
    assert [error.file for error in told(text)] == ["src/bill.ts", "src/quote.ts"]
    assert agent.shell({"src/old.ts": OLD_STYLE}) == ""
    assert places(told(agent.stop())) == places(told(text)) == places(compiled(tsc, world.root))
    assert world.status()["projects"][0]["disagreements"] == {"missed": 0, "refuted": 0}
    assert (world.root / "tsconfig.json").read_text() == FILES["tsconfig.json"]


@pytest.mark.parametrize("tsc", ["5.9.3"], indirect=True)
def test_a_change_of_the_options_is_translated_anew(world, tsc):
    agent = world.agent().start()
    assert agent.shell({"src/loose.ts": "export const same = (value) => value;\n"}) == ""
    text = agent.shell({"base.json": FILES["base.json"].replace("/* old */", '"strict": true')})
    assert places(told(text)) == [("src/loose.ts", 7006, (1, 22))]


@pytest.mark.parametrize("tsc", ["5.9.3"], indirect=True)
def test_references_follow_the_base_url(world, tsc):
    client = Mcp(world).initialize()
    try:
        answer = client.use("references", file="src/lib/tax.ts", symbol="tax")
    finally:
        client.end()
    confirmed = answer.partition("no server confirms")[0]
    assert "src/bill.ts:2:1" in confirmed
    assert "src/quote.ts:2:1" in confirmed
