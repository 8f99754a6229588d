"""The verdict of the real compiler: what a fresh `tsc` says is what an agent and `check` are told."""

import json
import os
import re
import shutil
import sys
import threading

import pytest

from tests.support import npm
from tests.support.peer import wait_until
from tests.support.world import OPTIONS

FEE = "export function fee(cents: number) { return cents; }\n"
BROKEN_FEE = FEE.replace("number", "string")
BILL = 'import { fee } from "./fee";\nexport const due = fee(1);\n'
OLD = "export const old: string = 1;\n"


def config(include=None, references=(), **options):
    more = {"include": include} if include else {}
    return json.dumps(
        {"compilerOptions": OPTIONS | options, "references": [{"path": p} for p in references]} | more
    )


def errors(text):
    return sorted({f"{m[1]}:{m[2]}" for m in re.finditer(r"^(\S.*?):(\d+):\d+ error", text, re.MULTILINE)})


def turn(agent, files):
    """All that the model and the person are told of one edit, by the end of its turn."""
    agent.send("UserPromptSubmit")
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    text = agent.shell(files)
    end = agent.send("Stop", stop_hook_active=False)
    return "\n".join([text, end.get("reason", ""), end.get("systemMessage", "")])


def project_status(world):
    return world.status()["projects"][0]


def ignored_and_changed(world):
    return world.git("status", "--porcelain", "--ignored").splitlines()


LIBRARY = {"composite": True, "noEmit": False, "outDir": "dist", "rootDir": "src"}
CASES = {
    "a file that two projects judge differently": (
        {
            "tsconfig.json": config(["page", "both"], lib=["es2022", "dom"]),
            "tsconfig.worker.json": config(["both"], lib=["es2022"]),
            "both/place.ts": "export const place = '';\n",
        },
        {"both/place.ts": "export const place = location.href;\n"},
        ["both/place.ts:1"],
    ),
    "an option of one referenced package that alters what its users see": (
        {
            "tsconfig.json": config(["app"], ["lib"]),
            "lib/tsconfig.json": config(["src"], **LIBRARY),
            "lib/src/first.ts": "export const first = (all: number[]) => all[0];\n",
            "app/use.ts": 'import { first } from "../lib/src/first";\nfirst([]).toFixed();\n',
        },
        {"lib/tsconfig.json": config(["src"], **LIBRARY, noUncheckedIndexedAccess=True)},
        ["app/use.ts:2"],
    ),
    "generated source that git ignores": (
        {".gitignore": "made\n", "made/fee.ts": FEE, "bill.ts": BILL.replace("./fee", "./made/fee")},
        {"made/fee.ts": BROKEN_FEE},
        ["bill.ts:2"],
    ),
    "JSON that is imported and loses a quote": (
        {"rates.json": '{"vat": 1}', "vat.ts": 'import rates from "./rates.json";\nrates;\n'},
        {"rates.json": "{vat: 1}"},
        ["rates.json:1"],
    ),
    "a mistake in an extended file": (
        {"tsconfig.json": '{"extends": "./shared.json"}', "shared.json": config()},
        {"shared.json": "\n" + config(target="es1")},
        ["shared.json:2"],
    ),
    "a file saved as UTF-16": (
        {"wide.ts": OLD.replace("old", "first").encode("utf-16")},
        {"wide.ts": (OLD.replace("old", "first") + OLD).encode("utf-16")},
        ["wide.ts:2"],
    ),
    "a file that a wider include takes in": (
        {"tsconfig.json": config(["src", "old.ts"]), "src/a.ts": "", "tools/b.ts": OLD},
        {"tsconfig.json": config(["src", "old.ts", "tools"])},
        ["tools/b.ts:1"],
    ),
}


@pytest.mark.parametrize("git", [True, False], ids=["in git", "no git"])
@pytest.mark.parametrize("case", CASES)
def test_the_new_errors_are_told_by_the_end_of_the_turn_and_no_old_one(world, case, git):
    before, change, expected = CASES[case]
    world.typescript({"old.ts": OLD} | before, git=git)
    text = turn(world.agent().start(), change)
    assert errors(text) == expected
    assert "may be older" not in text
    assert set(expected) <= set(errors(world.run("check", "--all").stdout))


def test_a_local_jsx_runtime_is_followed_though_the_compilers_state_forgets_it(world):
    runtime = "export namespace JSX {\n  export interface IntrinsicElements { dot: { r: %s } }\n}\n"
    options = config(jsx="react-jsx", jsxImportSource="draw", paths={"draw/*": ["./draw/*"]})
    files = {"draw/jsx-runtime.ts": runtime % "number", "art.tsx": "export const art = <dot r={2} />;\n"}
    world.typescript(files | {"tsconfig.json": options})
    assert world.run("check", "--all").returncode == 0
    world.write({"draw/jsx-runtime.ts": runtime % "string"})
    assert errors(world.run("check", "--all").stdout) == ["art.tsx:1"]


def test_a_file_that_comes_and_goes_behind_an_index_reaches_the_users_of_that(world):
    world.typescript({"index.ts": 'export * from "./fee";\n', "bill.ts": BILL.replace("./fee", "./index")})
    for fee in (FEE, None, FEE, None):
        world.write({"fee.ts": fee})
        assert errors(world.run("check", "--all").stdout) == ([] if fee else ["bill.ts:1", "index.ts:1"])


@pytest.mark.skipif(sys.platform == "win32", reason="the links are symbolic")
def test_packages_that_use_each_others_output_are_built_outside_the_project(world):
    manifest = json.dumps({"name": "money", "type": "module", "exports": "./dist/fee.js"})
    world.typescript(
        {
            ".gitignore": "node_modules\ndist\n",
            "tsconfig.json": '{"files": [], "references": [{"path": "shop"}]}',
            "money/package.json": manifest,
            "money/tsconfig.json": config(["src"], **LIBRARY),
            "money/src/fee.ts": FEE,
            "money/dist/fee.d.ts": "export const outdated: 1;",
            "shop/tsconfig.json": config(["src"], ["../money"], **LIBRARY),
            "shop/src/bill.ts": BILL.replace("./fee", "money") + OLD,
        },
        git=True,
    )
    (world.root / "node_modules").mkdir()
    (world.root / "node_modules/money").symlink_to("../money")
    agent = world.agent().start()
    assert errors(turn(agent, {"money/src/fee.ts": BROKEN_FEE})) == ["shop/src/bill.ts:2"]
    assert errors(world.run("check").stdout) == ["shop/src/bill.ts:2"]
    assert "shop/src/bill.ts:1" in errors(turn(agent, {"money/src/fee.ts": None, "money/src/x.ts": ""}))
    assert os.listdir(world.root / "money/dist") == ["fee.d.ts"]
    assert (world.root / "money/dist/fee.d.ts").read_text() == "export const outdated: 1;"
    assert [line for line in ignored_and_changed(world) if line[0] == "!"] == [
        "!! money/dist/",
        "!! node_modules/",
    ]


def test_users_of_a_packages_built_output_are_said_to_be_unchecked_until_it_is_built(world):
    world.write(
        {
            ".gitignore": "dist\n",
            "money/tsconfig.json": config(["src"], **LIBRARY),
            "money/dist/fee.d.ts": "export function fee(cents: number): number;",
            "money/src/fee.ts": FEE,
            "shop/tsconfig.json": config(),
            "shop/bill.ts": BILL.replace("./fee", "../money/dist/fee"),
        }
    )
    world.commit()
    agent, said = world.agent().start(), "money is used through its built output by shop"
    assert said in turn(agent, {"money/src/fee.ts": BROKEN_FEE})
    assert said in world.run("check").stderr
    assert turn(agent, {"money/src/fee.ts": BROKEN_FEE + "\n"}).strip() == ""
    built = {"money/dist/fee.d.ts": "export function fee(cents: string): string;"}
    assert errors(turn(agent, built)) == ["shop/bill.ts:2"]
    assert said not in world.run("check").stderr


def test_an_old_error_that_quotes_a_path_stays_old_and_never_names_the_copy(world):
    user = 'import * as fees from "./fee";\nfees.absent;\n'
    files = {"tsconfig.json": config(["app"], ["lib"]), "lib/tsconfig.json": config(["src"], **LIBRARY)}
    world.typescript(files | {"lib/src/fee.ts": FEE, "lib/src/old.ts": user, "app/a.ts": ""}, git=True)
    assert errors(turn(world.agent().start(), {"app/a.ts": "missing;"})) == ["app/a.ts:1"]
    listed = world.run("check", "--all").stdout
    assert "typeof import" in listed
    assert "checks" not in listed


def test_an_error_that_was_mended_is_new_when_it_returns_with_other_options(world):
    world.typescript({"old.ts": OLD}, git=True)
    agent = world.agent().start()
    assert errors(turn(agent, {"old.ts": "export {};"})) == []
    assert errors(turn(agent, {"old.ts": OLD, "tsconfig.json": config(noUnusedLocals=True)})) == ["old.ts:1"]


def test_a_write_that_raises_no_event_is_found_at_the_end_of_the_turn(world):
    world.typescript({"fee.ts": FEE, "bill.ts": BILL, "other.ts": ""}, git=True)
    os.link(world.root / "fee.ts", world.folder / "same file")
    agent = world.agent().start()
    assert errors(turn(agent, {"other.ts": "export {};"})) == []
    agent.send("UserPromptSubmit")
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    (world.folder / "same file").write_text(BROKEN_FEE)
    assert errors(agent.shell() + "\n" + agent.stop()) == ["bill.ts:2"]


def test_a_syntax_error_hides_old_errors_without_making_them_new(world):
    world.typescript({"old.ts": OLD, "fee.ts": FEE}, git=True)
    agent = world.agent().start()
    assert errors(turn(agent, {"fee.ts": "export {"})) == ["fee.ts:1"]
    assert errors(turn(agent, {"fee.ts": FEE + "missing;\n"})) == ["fee.ts:2"]


def test_an_old_syntax_error_that_stops_the_compiler_is_said_and_the_server_goes_on(world):
    world.typescript({"draft.ts": "export {", "fee.ts": FEE, "bill.ts": BILL}, git=True)
    agent = world.agent().start()
    assert "stops at the error in draft.ts:1" in turn(agent, {"fee.ts": FEE + "// harmless\n"})
    done = world.run("check")
    assert (done.returncode, "no problems" in done.stderr) == (2, False)
    assert errors(turn(agent, {"fee.ts": BROKEN_FEE})) == errors(world.run("check").stdout) == ["bill.ts:2"]


def test_a_source_that_no_project_includes_is_said_once_and_a_loose_script_never(world):
    world.typescript({"tsconfig.json": config(["src"]), "src/fee.ts": FEE}, git=True)
    agent = world.agent().start()
    assert turn(agent, {"tools/run.js": "process.exit();", "notes.md": ""}).strip() == ""
    assert world.run("check").returncode == 0
    text = turn(agent, {"tools/seed.ts": "process.exit();"})
    assert "tools/seed.ts: no tsconfig includes it" in text
    assert errors(text) == []
    assert turn(agent, {"tools/seed.ts": "process.exit(1);"}).strip() == ""
    done = world.run("check")
    assert (done.returncode, "no problems" in done.stderr) == (2, False)
    world.commit()
    assert world.run("check", "--all").returncode == 0


def test_a_verdict_runs_only_for_what_a_change_affects(world):
    packages = {f"{name}/tsconfig.json": config() for name in "abc"} | {
        f"{name}/fee.ts": FEE for name in "abc"
    }
    world.write(packages)
    world.commit()
    agent = world.agent().start()
    agent.read("a/fee.ts")
    assert turn(agent, {"README.md": "words"}).strip() == ""
    assert project_status(world)["verdicts"] == 0
    agent.shell({"a/fee.ts": BROKEN_FEE})
    wait_until(lambda: (status := project_status(world))["verdicts"] and not status["checking"])
    assert agent.stop() == ""
    assert project_status(world)["verdicts"] == 1


def test_what_only_the_verdict_finds_comes_with_the_next_step(world):
    before, change, expected = CASES["a file that two projects judge differently"]
    world.typescript(before)
    agent = world.agent().start()
    text = agent.shell(change)
    wait_until(lambda: (status := project_status(world))["verdicts"] == 2 and not status["checking"])
    assert errors(text + agent.shell({"page/other.ts": "export {};"})) == expected


def test_a_dev_server_that_rewrites_its_output_does_not_starve_the_verdict(world):
    files = {".gitignore": "dist\n", "tsconfig.json": config(["src"]), "src/fee.ts": FEE, "src/bill.ts": BILL}
    world.typescript(files | {"dist/0.js": ""}, git=True)
    agent, done = world.agent().start(), threading.Event()

    def serve():
        for number in range(1, 10**6):
            world.write({f"dist/{number}.js": "", f"dist/{number - 1}.js": None})
            if done.wait(0.01):
                return

    server = threading.Thread(target=serve)
    server.start()
    try:
        text = turn(agent, {"src/fee.ts": BROKEN_FEE})
        assert errors(text) == errors(world.run("check", "--all").stdout) == ["src/bill.ts:2"]
        assert "still checking" not in text
    finally:
        done.set()
        server.join()


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper is a shell script")
def test_a_compiler_that_crashes_is_never_clean(world):
    wrapper = world.folder / "tsc"
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" = --lsp ] && exec "{npm.tsc()}" "$@"\necho out of memory >&2\nexit 2\n'
    )
    wrapper.chmod(0o755)
    world.home.env["PULL2PUSH_TSC"] = str(wrapper)
    world.typescript({"fee.ts": FEE}, git=True)
    assert "could not check with tsc: it exited with code 2: out of memory" in turn(
        world.agent().start(), {"fee.ts": ""}
    )
    assert world.run("check").returncode == 2


def test_a_removed_package_is_not_taken_for_an_old_error(world):
    files = {".gitignore": "node_modules\n", "node_modules/fees/index.d.ts": "export const fee: 1;"}
    world.typescript(files | {"bill.ts": 'import { fee } from "fees";\nfee;\n'}, git=True)
    agent = world.agent().start()
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    shutil.rmtree(world.root / "node_modules/fees")
    end = agent.shell() + json.dumps(agent.send("Stop", stop_hook_active=False))
    assert "bill.ts:1" in end


def test_what_a_generator_writes_deep_into_a_package_is_not_missed(world):
    filler = {f"node_modules/a{n}/index.js": "" for n in range(400)}  # too many to be watched
    client = "node_modules/client/made/index.d.ts"
    files = {
        "schema.txt": "",
        client: "export const fee: 1;",
        "bill.ts": 'import { fee } from "client/made";\nfee;',
    }
    world.typescript(filler | files | {".gitignore": "node_modules\n"}, git=True)
    text = turn(world.agent().start(), {"schema.txt": "renamed", client: "export const charge: 1;"})
    assert "bill.ts:1" in text


def test_a_compiler_that_is_installed_in_the_session_leaves_old_errors_old(world):
    private = world.home.own / "typescript-5.4.5"
    manifest = json.dumps({"devDependencies": {"typescript": "5.4.5"}})
    world.typescript(
        {"package.json": manifest, "tsconfig.json": config(lib=["es5"]), "old.ts": OLD}, git=True
    )
    agent = world.agent().start()
    shutil.copytree(
        npm.install("typescript-5.4.5", "typescript@5.4.5"), private, copy_function=shutil.copyfile
    )
    assert errors(turn(agent, {"new.ts": "missing;"})) == ["new.ts:1"]


def test_old_errors_stay_old_where_the_packages_lie_above_the_project(world):
    world.write({"../node_modules/fees/index.d.ts": "export const fee: 1;"})
    world.typescript({"old.ts": 'import { fee } from "fees";\nexport const old: string = fee;'}, git=True)
    assert errors(turn(world.agent().start(), {"new.ts": "missing;"})) == ["new.ts:1"]


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("version", [pytest.param("4.9.5", marks=pytest.mark.large), "5.4.5"])
def test_an_older_project_is_judged_by_its_own_version(world, version, trusted):
    prefix = npm.install(f"typescript-{version}", f"typescript@{version}")
    options = {"module": "commonjs", "baseUrl": "src", "lib": ["es5"], "skipLibCheck": True, "outDir": "dist"}
    files = {"src/money/fee.ts": FEE, "src/bill.ts": BILL.replace("./fee", "money/fee"), "src/old.ts": OLD}
    world.typescript(
        files | {".gitignore": "node_modules\n", "tsconfig.json": json.dumps({"compilerOptions": options})},
        git=True,
    )
    if trusted:
        (world.root / "node_modules").symlink_to(prefix / "node_modules")
        world.run("trust")
    else:
        world.write({"node_modules/typescript/package.json": json.dumps({"version": version})})
        world.write({"node_modules/typescript/lib/tsc.js": "require('fs').writeFileSync('ran', '')"})
        (world.home.own / f"typescript-{version}").symlink_to(prefix)
    lenient = "export function twice(untyped) { return untyped * 2; }\n"
    text = turn(world.agent().start(), {"src/money/fee.ts": BROKEN_FEE + lenient})
    assert errors(text) == ["src/bill.ts:2"]
    assert errors(world.run("check", "--all").stdout) == ["src/bill.ts:2", "src/old.ts:1"]
    assert ignored_and_changed(world) == [" M src/money/fee.ts", "!! node_modules" + "/" * (not trusted)]
