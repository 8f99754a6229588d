"""The hook on the real TypeScript 7: every error that a step caused, once, and nothing else."""

import itertools
import json
import os
import re
import shutil
import sys

import psutil
import pytest

from tests.support import npm
from tests.support.peer import wait_until
from tests.support.world import OPTIONS, TSCONFIG, ended

PRICE = "export function price(cents: number) { return cents; }\n"
BROKEN = PRICE.replace("number", "string")
SHOP = {
    "src/price.ts": PRICE,
    "src/index.ts": 'export * from "./price";\n',
    "src/cart.ts": 'import { price } from "./index";\nexport const total = price(1);\n',
    "src/old.ts": 'import { price } from "./price";\nexport const old: string[] = [price];\nlet u;\n',
}


def places(text):
    """`file:line code` of each diagnostic in a report."""
    return sorted(f"{m[1]} {m[2]}" for m in re.finditer(r"^(.+?:\d+):\d+ \w+ (\w+):", text, re.MULTILINE))


def config(**options):
    return json.dumps({"compilerOptions": OPTIONS | options})


@pytest.fixture(params=["warm", "cold", "cold in git"])
def begin(request, world):
    """Starts a session whose baseline is a held snapshot, texts kept in memory, or the last commit."""

    def begin(files):
        world.typescript(files, git=request.param == "cold in git")
        agent = world.agent().start()
        if request.param == "warm":
            assert agent.shell({"warm.ts": "export {};\n"}) == ""
        return agent

    return begin


def test_an_unopened_caller_behind_a_reexport_is_reported_once(begin):
    agent = begin(SHOP)
    text = agent.shell({"src/price.ts": BROKEN})
    assert places(text) == ["src/cart.ts:2 TS2345", "src/old.ts:2 TS2322"]  # the old one says something new
    assert "src/cart.ts:2:28 error TS2345: Argument of type 'number' is not assignable to parameter" in text
    assert "may be older" not in text
    assert agent.shell() == ""


LIBRARY = {"composite": True, "noEmit": False, "outDir": "dist"}
REFERENCES = {
    "tsconfig.json": '{"files": [], "references": [{"path": "lib"}, {"path": "tsconfig.app.json"}]}',
    "lib/tsconfig.json": config(**LIBRARY),
    "tsconfig.app.json": json.dumps(
        {"compilerOptions": OPTIONS, "include": ["app"], "references": [{"path": "lib"}]}
    ),
}
CASES = {
    "an inferred type": (
        {
            "a.ts": "export const a = () => 1;",
            "b.ts": 'import { a } from "./a"; export const b = a();',
            "c.ts": 'import { b } from "./b"; b.toFixed();',
        },
        {"a.ts": "export const a = () => null;"},
        ["c.ts:1 TS18047"],
    ),
    "a type named by unchanged declarations": (
        {
            "a.ts": "export type A = number;",
            "b.ts": 'import type * as M from "./a"; export type B = M.A[];',
            "c.ts": 'import type { B } from "./b"; export const c: B = [1];',
        },
        {"a.ts": "export type A = string;"},
        ["c.ts:1 TS2322"],
    ),
    "a private type behind an export": (
        {
            "a.ts": "interface P { n: number }\nexport const f = (p: P) => p;",
            "c.ts": 'import { f } from "./a"; f({ n: 1 });',
        },
        {"a.ts": "interface P { n: string }\nexport const f = (p: P) => p;"},
        ["c.ts:1 TS2322"],
    ),
    "a type that cannot be written down": (
        {
            "a.ts": "interface P { n: number }\nexport const a: { p: P } = null!;",
            "b.ts": 'import { a } from "./a"; export const b = a;',
            "c.ts": 'import { b } from "./b"; b.p.n;',
        },
        {"a.ts": "interface P { m: number }\nexport const a: { p: P } = null!;"},
        ["c.ts:1 TS2339"],
    ),
    "a namespace taken whole": (
        {
            "a.ts": "export const a = 1;",
            "c.ts": 'import * as all from "./a"; export const n: number[] = Object.values(all);',
        },
        {"a.ts": "export const a = 1; export const b = 'b';"},
        ["c.ts:1 TS2322"],
    ),
    "a default export": (
        {
            "a.ts": "export default 1;",
            "b.ts": 'export { default as one } from "./a";',
            "c.ts": 'import { one } from "./b"; one.toFixed();',
        },
        {"a.ts": "export default 'one';"},
        ["c.ts:1 TS2551"],
    ),
    "an augmented module": (
        {
            "a.ts": "export interface A {}\nexport const one = 1;",
            "b.ts": 'export {}; declare module "./a" { interface A { b: 1 } }',
            "c.ts": 'import { one } from "./a"; one;',
        },
        {"a.ts": "export interface A {}"},
        ["c.ts:1 TS2305"],
    ),
    "a global declaration": (
        {"g.d.ts": "declare const LIMIT: number;", "c.ts": "export const n: number = LIMIT;"},
        {"g.d.ts": "declare const LIMIT: string;"},
        ["c.ts:1 TS2322"],
    ),
    "a deleted global": (
        {"g.ts": "export {}; declare global { const LIMIT: number }", "c.ts": "export const n = LIMIT;"},
        {"g.ts": None},
        ["c.ts:1 TS2304"],
    ),
    "a deleted module": (
        {"a.ts": "export const a = 1;", "c.ts": 'import { a } from "./a"; a;'},
        {"a.ts": None},
        ["c.ts:1 TS2307"],
    ),
    "a file that shadows a folder": (
        {"a/index.ts": "export const a = 1;", "c.ts": 'import { a } from "./a"; a;'},
        {"a.ts": "export const b = 1;"},
        ["c.ts:1 TS2305"],
    ),
    "imported JSON": (
        {"d.json": '{"n": 1}', "c.ts": 'import d from "./d.json"; d.n;'},
        {"d.json": '{"m": 1}'},
        ["c.ts:1 TS2339"],
    ),
    "a path alias": (
        {
            "tsconfig.json": config(paths={"@lib": ["./lib/x.ts"]}),
            "lib/x.ts": "export const x = 1;",
            "c.ts": 'import { x } from "@lib"; x;',
        },
        {"lib/x.ts": "export const y = 1;"},
        ["c.ts:1 TS2305"],
    ),
    "types in JavaScript comments": (
        {
            "tsconfig.json": config(checkJs=True),
            "a.ts": "export type A = number;",
            "c.js": '/** @type {import("./a").A} */\nexport const c = 1;',
        },
        {"a.ts": "export type A = string;"},
        ["c.js:2 TS2322"],
    ),
    "a stricter option": (
        {"c.ts": "export {};\nconst unused = 1;"},
        {"tsconfig.json": config(noUnusedLocals=True)},
        ["c.ts:2 TS6133"],
    ),
    "an old mistake in the configuration": (
        {"tsconfig.json": config(baseUrl="."), "c.ts": "export {};"},
        {"c.ts": "b;"},
        ["c.ts:1 TS2304"],
    ),
    "a referenced project": (
        REFERENCES | {"lib/a.ts": PRICE, "app/c.ts": 'import { price } from "../lib/a"; price(1);'},
        {"lib/a.ts": BROKEN},
        ["app/c.ts:1 TS2345"],
    ),
    "an inferred type from a module that is not imported": (
        {
            "x.ts": "export interface X { n: number }",
            "a.ts": 'import type { X } from "./x"; export declare function a(): X;',
            "b.ts": 'import { a } from "./a"; export const b = a();',
            "c.ts": 'import { b } from "./b"; b.n;',
        },
        {"x.ts": "export interface X { m: number }"},
        ["c.ts:1 TS2339"],
    ),
    "an import of a referenced project's output": (
        REFERENCES | {"lib/a.ts": PRICE, "app/c.ts": 'import { price } from "../lib/dist/a"; price(1);'},
        {"lib/a.ts": BROKEN},
        ["app/c.ts:1 TS2345"],
    ),
    "an old error in a project that its neighbour refers to": (
        {
            "tsconfig.json": json.dumps(
                {"compilerOptions": OPTIONS, "files": ["c.ts"], "references": [{"path": "tsconfig.lib.json"}]}
            ),
            "tsconfig.lib.json": json.dumps({"compilerOptions": OPTIONS | LIBRARY, "files": ["a.ts"]}),
            "a.ts": "export const a: string = 1;",
            "c.ts": 'import { a } from "./a"; a;',
        },
        {"a.ts": "export const a: string = 1;\nb;"},
        ["a.ts:2 TS2304"],
    ),
    "a moved folder": (
        {f"a/{n}.ts": f"export const a{n}: string = 1;" for n in range(60)},
        {f"a/{n}.ts": None for n in range(60)}
        | {f"b/{n}.ts": f"export const a{n}: string = 1;" for n in range(60)},
        [],
    ),
    "a moved file beside a new one with the same error": (
        {"a.ts": "absent;\nexport const a = 1;\nexport const b = 2;"},
        {
            "a.ts": None,
            "moved.ts": "absent;\nexport const a = 1;\nexport const b = 2;",
            "other.ts": "absent;\nexport {};",
        },
        ["other.ts:1 TS2304"],
    ),
    "moved lines": (
        {"c.ts": "export const a: string = 1;"},
        {"c.ts": "\n\nexport const b = 2;\nexport const a: string = 1;"},
        [],
    ),
    "a moved file": (
        {"a.ts": "export const a: string = 1;"},
        {"a.ts": None, "sub/b.ts": "export const a: string = 1;"},
        [],
    ),
    "a BOM and CRLF": (
        {"c.ts": "\ufeffexport const a: string = 1;\r\n"},
        {"c.ts": "\ufeffexport const a: string = 1;\r\nb;\r\n"},
        ["c.ts:2 TS2304"],
    ),
    "a file outside any project": (
        {"tsconfig.json": '{"include": ["src"]}', "src/a.ts": "", "tool.ts": "let = = 1;\n"},
        {"tool.ts": "let = = 1;\nDeno.exit(process.argv);\nconst a: string = (1;"},
        ["tool.ts:3 TS1005"],
    ),
    "a file in two projects": (
        {
            "tsconfig.json": '{"files": []}',
            "client/tsconfig.json": config(lib=["esnext", "dom"]),
            "server/tsconfig.json": config(lib=["esnext"]),
            **dict.fromkeys(("client/a.ts", "server/a.ts"), 'export * from "../shared";'),
            "shared.ts": "export const a = 1;",
        },
        {"shared.ts": "export const a = location;"},
        ["shared.ts:1 TS2304"],
    ),
    "a project that nothing refers to": (
        {
            "tsconfig.json": json.dumps({"compilerOptions": OPTIONS, "files": ["a.ts"]}),
            "tsconfig.test.json": '{"extends": "./tsconfig.json", "files": ["c.ts"]}',
            "a.ts": PRICE,
            "c.ts": 'import { price } from "./a"; price(1);',
        },
        {"a.ts": BROKEN},
        ["c.ts:1 TS2345"],
    ),
    "a new file that takes over an alias": (
        {
            "tsconfig.json": config(paths={"@rates": ["./mine.ts", "./stock.ts"]}),
            "stock.ts": PRICE,
            "c.ts": 'import { price } from "@rates"; price(1);',
        },
        {"mine.ts": BROKEN},
        ["c.ts:1 TS2345"],
    ),
    "a syntax error in JSON": (
        {"d.json": '{"n": 1, "m": 2}', "c.ts": 'import d from "./d.json"; d.n;'},
        {"d.json": '{"n": 1 "m": 2}'},
        ["d.json:1 TS1005"],
    ),
}
# The quick pass does not go these ways.
RARE_CASES = {
    "a mistake in the configuration": (
        {"c.ts": "export {};"},
        {"tsconfig.json": config(target="es1")},
        ["tsconfig.json:1 TS6046"],
    ),
    "an inferred type from a namespace that is used for something else": (
        {
            "x.ts": "export interface X { n: number }\nexport const one = 1;",
            "y.ts": 'export * from "./x";',
            "z.ts": 'export * from "./y";',
            "a.ts": 'import type { X } from "./x"; export declare function a(): X;',
            "b.ts": 'import * as Z from "./z"; import { a } from "./a"; Z.one; export const b = a();',
            "c.ts": 'import { b } from "./b"; b.n;',
        },
        {"x.ts": "export interface X { m: number }\nexport const one = 1;"},
        ["c.ts:1 TS2339"],
    ),
    "a private member taken by index": (
        {"a.ts": "export class A { private n = 1 }", "c.ts": 'import { A } from "./a"; new A()["n"] * 2;'},
        {"a.ts": "export class A { private n = '' }"},
        ["c.ts:1 TS2362"],
    ),
    "globals that leave one project": (
        REFERENCES
        | {
            "lib/g.ts": "export {}; declare global { const LIMIT: number }",
            "app/b.ts": 'import "../lib/g";',
            "app/c.ts": "export const n = LIMIT;",
        },
        {"app/b.ts": "export {};"},
        ["app/c.ts:1 TS2304"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_is_followed_through_within_the_step(begin, case, request):
    before, change, expected = CASES[case]
    agent = begin(before)
    text = agent.shell(change)
    assert places(text) == expected
    assert "may be older" not in text
    assert "could not" not in text
    if "git" in request.node.name:
        assert places(agent.stop()) == expected


def by_the_end_of_the_turn(agent, change):
    step, end = agent.shell(change), agent.stop()
    assert "may be older" not in step + end
    assert "could not" not in step + end
    assert set(places(step)) <= set(places(end))
    return places(end)


@pytest.mark.parametrize("begin", ["warm", "cold"], indirect=True)
@pytest.mark.parametrize("case", RARE_CASES)
def test_the_verdict_finds_what_comes_by_a_rare_way(begin, case):
    before, change, expected = RARE_CASES[case]
    assert by_the_end_of_the_turn(begin(before), change) == expected


@pytest.mark.large
@pytest.mark.parametrize("begin", ["cold in git"], indirect=True)
@pytest.mark.parametrize("case", CASES | RARE_CASES)
def test_without_the_api_the_same_is_found(world, begin, case):
    world.home.env["PULL2PUSH_TSC"] = str(npm.older_tsc())
    before, change, expected = (CASES | RARE_CASES)[case]
    assert by_the_end_of_the_turn(begin(before), change) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper is a shell script")
def test_with_neither_api_nor_command_line_it_says_what_it_covers(world):
    wrapper = ["sh", "-c", 'exec "$0" --lsp --stdio', str(npm.older_tsc())]
    world.configure(f"[servers.typescript]\ncommand = {json.dumps(wrapper)}\n")
    world.typescript(SHOP)
    text = world.agent().start().shell({"src/price.ts": BROKEN})
    assert places(text) == ["src/cart.ts:2 TS2345", "src/old.ts:2 TS2322"]
    assert "covers the changed files and those that name them" in text


def test_a_syntax_error_is_told_alone_and_leaves_the_baseline(begin):
    user = 'import { price } from "./a";\nprice(1);\nexport const old: string = price;'
    agent = begin({"a.ts": PRICE + "missing;", "c.ts": user})
    assert places(agent.shell({"a.ts": PRICE.replace("export", "/ export") + "missing;"})) == [
        "a.ts:1 TS1161"
    ]
    text = agent.shell({"a.ts": PRICE + "missing;\nexport const more = price(null);"})
    assert places(text) == places(agent.stop()) == ["a.ts:3 TS2345"]


def test_a_mistake_in_an_extended_file_is_placed_there_and_may_move(world):
    world.typescript({"tsconfig.json": '{"extends": "./base.json"}', "base.json": config(), "a.ts": ""})
    agent = world.agent().start()
    assert agent.shell({"a.ts": "export {};"}) == ""
    assert by_the_end_of_the_turn(agent, {"base.json": "\n\n" + config(target="es1")}) == [
        "base.json:3 TS6046"
    ]
    assert by_the_end_of_the_turn(agent, {"base.json": config(target="es1")}) == []


def test_a_syntax_error_does_not_make_an_old_mistake_new(world, compiler):
    world.typescript({"tsconfig.json": config(baseUrl="."), "a.ts": ""})
    agent = world.agent().start()
    assert agent.shell({"a.ts": "export {};"}) == ""
    assert places(agent.shell({"a.ts": "export {"})) == ["a.ts:1 TS1005"]
    assert places(agent.shell({"a.ts": "export {};"})) == []


def test_what_was_fixed_and_comes_back_is_new(begin):
    agent = begin({"a.ts": "export const a: string = 1;"})
    assert agent.shell({"a.ts": "export const a: number = 1;"}) == ""
    assert places(agent.shell({"a.ts": "export const a: string = 1;"})) == ["a.ts:1 TS2322"]
    assert agent.shell({"a.ts": "export const a: string = 1; // still"}) == ""
    assert agent.shell({"a.ts": "export const a = 1;"}) == "pull2push: 1 fixed, none still there."


def test_private_edits_to_a_referenced_project_leave_the_baseline_of_its_users(begin):
    user = 'import { price } from "../lib/a";\nexport const paid = price(1);\nmissing;'
    far = 'import { paid } from "./b"; paid.toFixed();'
    agent = begin(REFERENCES | {"lib/a.ts": PRICE, "app/b.ts": user, "app/c.ts": far})
    for body in ("cents * 2", "cents * 3"):
        assert agent.shell({"lib/a.ts": PRICE.replace("return cents", f"return {body}")}) == ""
    assert places(agent.shell({"lib/a.ts": PRICE.replace("return cents", "return null")})) == [
        "app/c.ts:1 TS18047"
    ]


def test_after_a_restart_an_error_is_checked_in_its_own_project(world):
    world.typescript(REFERENCES | {"lib/a.ts": PRICE, "app/c.ts": 'import "../lib/a";'}, git=True)
    agent = world.agent().start()
    assert places(agent.shell({"lib/a.ts": PRICE + "missing;"})) == ["lib/a.ts:2 TS2304"]
    psutil.Process(pid := world.running()[0]["pid"]).kill()
    wait_until(lambda: ended(pid))
    assert agent.shell({"app/c.ts": 'import "../lib/a";\n'}) == ""


def test_a_hint_that_becomes_an_error_is_new(begin):
    agent = begin({"a.ts": "export {};"})
    assert agent.shell({"a.ts": "export {};\nconst unused = 1;"}) == ""
    assert "a.ts:2:7 error TS6133" in agent.shell({"tsconfig.json": config(noUnusedLocals=True)})


def test_where_hints_are_wanted_only_new_ones_are_shown(world, begin):
    world.configure(severity="hint")
    old = "export {};\nconst unused = 1;\n"
    assert places(begin({"a.ts": old}).shell({"a.ts": old + "const more = 1;"})) == ["a.ts:3 TS6133"]


def test_one_new_error_among_500_old_ones_and_30_hints(begin):
    old = "".join(f"export const a{n}: string = {n};\n" for n in range(500))
    hints = "".join(f"const unused{n} = 1;\n" for n in range(30))
    assert places(begin({"a.ts": old}).shell({"a.ts": hints + old + "export const z: string = 1;\n"})) == [
        "a.ts:531 TS2322"
    ]


def test_a_long_report_is_capped(world):
    world.typescript({"a.ts": "export {};"})
    agent = world.agent().start()
    text = agent.shell({"a.ts": "".join(f"export const a{n}: string = {n};\n" for n in range(45))})
    assert len(places(text)) == 30
    assert "45 new errors" in text
    assert "and 15 more in 1 file" in text
    assert agent.shell() == ""
    assert "leave 45 errors" in agent.stop()
    assert agent.stop() == ""


def checked(log):
    """The names of the files that the server was asked about, in order."""
    rows = map(json.loads, log.read_text().splitlines())
    return [os.path.basename(path) for row in rows if row["event"] == "checking" for path in row["files"]]


def test_a_private_edit_checks_no_other_file(world):
    world.typescript(SHOP)
    log = world.folder / "debug.log"
    agent = world.agent(PULL2PUSH_LOG=str(log)).start()
    agent.shell({"src/price.ts": PRICE + "const first = 1;\n"})
    assert agent.shell({"src/price.ts": PRICE.replace("return cents", "return cents * 2")}) == ""
    assert checked(log) == ["price.ts", "price.ts"]
    assert "cents" not in log.read_text()


def test_a_sweep_begins_with_the_files_that_use_what_changed(world):
    others = {f"a{n}.ts": "export const n: number = 1;" for n in range(9)}
    world.typescript(others | {"g.d.ts": "declare const LIMIT: number;", "z.ts": "export const n = LIMIT;"})
    log = world.folder / "debug.log"
    agent = world.agent(PULL2PUSH_LOG=str(log)).start()
    assert places(agent.shell({"g.d.ts": ""})) == ["z.ts:1 TS2304"]
    assert list(dict.fromkeys(checked(log))) == ["g.d.ts", "z.ts", *others]


@pytest.mark.skipif(os.cpu_count() == 1, reason="there is no second core")
@pytest.mark.parametrize("limit", [4096, 1])
def test_a_large_reach_takes_more_lanes_if_memory_allows(world, limit):
    world.configure(memory_limit_mb=limit)
    users = {f"app/u{n}.ts": 'import { price } from "@price";\nprice(1);' for n in range(80)}
    app = json.loads(REFERENCES["tsconfig.app.json"])
    app["compilerOptions"]["paths"] = {"@price": ["./app/price.ts"]}
    world.typescript(
        REFERENCES | users | {"tsconfig.app.json": json.dumps(app), "lib/a.ts": "", "app/price.ts": PRICE}
    )
    log = world.folder / "debug.log"
    text = world.agent(PULL2PUSH_LOG=str(log)).start().shell({"app/price.ts": BROKEN})
    assert "80 new errors" in text
    assert {place.split()[1] for place in places(text)} == {"TS2345"}
    assert ('"more lanes"' in log.read_text()) == (limit > 1)


def test_the_edited_files_project_is_loaded_first(world):
    names = [f"p{n}" for n in range(6)]
    world.write(
        {f"{name}/tsconfig.json": config() for name in names} | {f"{name}/a.ts": "" for name in names}
    )
    log = world.folder / "debug.log"
    assert places(world.agent(PULL2PUSH_LOG=str(log)).start().shell({"p4/a.ts": "b;"})) == [
        "p4/a.ts:1 TS2304"
    ]
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    rows = itertools.takewhile(lambda row: row["event"] != "checking", rows)
    assert [row["projects"] for row in rows if row["event"] == "loading"] == [
        [str(world.root / "p4/tsconfig.json")]
    ]


def test_work_on_other_files_starts_no_backend(world):
    world.typescript(SHOP | {"README.md": "a"})
    agent = world.agent().start()
    assert agent.read("README.md") == agent.shell({"README.md": "b", "data.json": "{}"}) == agent.stop() == ""
    assert world.status()["backends"] == []
    assert agent.read("src/cart.ts") == ""
    assert len(wait_until(world.running)) == 1


@pytest.mark.parametrize("git", [True, False])
def test_a_write_before_the_first_event_is_seen(world, git):
    world.typescript({"a.ts": "export const a: string = 1;\n"}, git=git)
    text = world.agent().shell({"a.ts": "export const a: string = 1;\nb;\n"})
    assert places(text) == ([] if git else ["a.ts:1 TS2322"]) + ["a.ts:2 TS2304"]
    assert text.count("may be older") == len(places(text))


def test_each_agent_is_told_once_and_a_later_one_not_at_all(world):
    world.typescript({"a.ts": "export {};"})
    main, delegate = world.agent().start(), world.agent(agent="helper")
    assert places(delegate.shell({"a.ts": "b;"})) == places(main.shell()) == ["a.ts:1 TS2304"]
    assert delegate.shell() == main.shell() == world.agent("later").start().shell() == ""
    assert len(world.running()) == 1


def test_a_project_inside_a_plain_folder_is_reported_once(world):
    world.write({"app/tsconfig.json": config(), "app/a.ts": "export {};"})
    agent = world.agent().start()
    agent.read("app/a.ts")
    assert places(agent.shell({"app/a.ts": "b;"})) == ["app/a.ts:1 TS2304"]
    assert agent.shell() == ""
    assert places(agent.stop()) == ["app/a.ts:1 TS2304"]
    assert agent.shell({"app/a.ts": ""}).endswith("1 fixed, none still there.")


def test_a_branch_switch_removes_a_broken_file(world):
    world.typescript({"c.ts": 'import { a } from "./a"; a;'}, git=True)
    world.git("checkout", "-qb", "feature")
    world.write({"a.ts": "export const a = 1;"})
    world.commit()
    agent = world.agent().start()
    assert places(agent.shell({"a.ts": "export const a: string = 1;"})) == ["a.ts:1 TS2322"]
    world.git("checkout", "-qf", "main")
    text = agent.shell()
    assert "already had 1 error (at c.ts:1:19)" in text
    assert "1 fixed" in text


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
def test_a_first_move_in_a_linked_package_reaches_its_importers_within_the_step(world):
    price, index = "export const price = 1;", 'export * from "./price";'
    files = {"money/price.ts": price, "money/index.ts": index, "app/a.ts": 'import { price } from "money";'}
    world.write(files | {f"{name}/tsconfig.json": TSCONFIG for name in ("money", "app")})
    world.write({".gitignore": "node_modules"})
    world.commit()
    (world.root / "app/node_modules").mkdir()
    (world.root / "app/node_modules/money").symlink_to("../../money")
    agent = world.agent().start()
    agent.read("money/price.ts")  # the move comes while the server starts
    text = agent.shell({"money/price.ts": None, "money/cost.ts": price})
    assert places(text) == ["app/a.ts:1 TS2305", "money/index.ts:1 TS2307"]


def test_each_worktree_has_its_own_backend_until_it_is_removed(world):
    world.typescript({"a.ts": "export {};", ".gitignore": "trees\n"}, git=True)
    agent = world.agent().start()
    for tree in (world.root / "trees" / "nested", world.folder / "sibling"):
        world.git("worktree", "add", "-q", "--detach", tree)
        (tree / "a.ts").write_text("b;")
        text = agent.step("Write", file_path=str(tree / "a.ts"))
        assert [place.rpartition(tree.name)[2] for place in places(text)] == ["/a.ts:1 TS2304"]
    pids = {backend["root"]: backend["pid"] for backend in world.running()}
    assert len(pids) == 2
    shutil.rmtree(tree)
    wait_until(lambda: ended(pids[str(tree)]))
    assert [backend["root"] for backend in world.running()] == [str(world.root / "trees" / "nested")]
    assert agent.shell() == ""


def test_a_patch_that_adds_moves_and_deletes(world):
    world.typescript(SHOP, git=True)
    agent = world.agent().start()
    world.write({"src/price.ts": None, "src/cost.ts": PRICE, "src/new.ts": "b;", "src/old.ts": None})
    patch = "*** Begin Patch\n*** Add File: src/new.ts\n+b;\n*** Delete File: src/old.ts\n"
    patch += "*** Update File: src/price.ts\n*** Move to: src/cost.ts\n*** End Patch\n"
    answer = agent.send("PostToolUse", tool_name="apply_patch", tool_input={"command": patch})
    assert answer.keys() == {"hookSpecificOutput"}
    text = answer["hookSpecificOutput"]["additionalContext"]
    assert places(text) == ["src/cart.ts:1 TS2305", "src/index.ts:1 TS2307", "src/new.ts:1 TS2304"]
    assert text.splitlines()[1].startswith("src/new.ts")


def test_a_regenerated_package_is_followed(world):
    filler = {f"node_modules/a{n}/index.js": "" for n in range(400)}  # too many to be indexed
    types = "node_modules/client/deep/types.d.ts"
    package = {"node_modules/client/index.d.ts": 'export * from "./deep/types";', types: "export const a: 1;"}
    world.typescript(filler | package | {"c.ts": 'import { a } from "client"; a;'})
    agent = world.agent().start()
    assert agent.shell({"warm.ts": "export {};"}) == ""
    assert places(agent.shell({types: "export const b: 1;"})) == ["c.ts:1 TS2305"]
    shutil.rmtree(world.root / "node_modules" / "client")
    assert places(agent.shell()) == ["c.ts:1 TS2307"]
    assert "1 fixed, none" in agent.shell(package)
    assert places(agent.shell({types: "export const b: 1;"})) == ["c.ts:1 TS2305"]


@pytest.mark.parametrize("how", ["idle", "killed", "too large"])
def test_the_baseline_outlives_the_backend(world, how):
    world.configure(memory_limit_mb=10 * (how == "too large"))
    world.typescript(SHOP | {"src/old.ts": 'import { price } from "./price";\nprice;\nmissing;'}, git=True)
    agent = world.agent(PULL2PUSH_IDLE_MINUTES="0.02" if how == "idle" else "10").start()
    assert agent.shell({"src/price.ts": PRICE + "export const more = 1;\n"}) == ""
    pid = world.running()[0]["pid"]
    if how == "killed":
        psutil.Process(pid).kill()
    wait_until(lambda: ended(pid))
    text = agent.shell({"src/price.ts": BROKEN})
    assert places(text) == ["src/cart.ts:2 TS2345"]
    assert "may be older" not in text
