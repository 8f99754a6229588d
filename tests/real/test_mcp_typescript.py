"""Every MCP tool on the real TypeScript 7."""

import json
import re
import subprocess

import pytest

from tests.support import corpus, mcp, npm
from tests.support.mcp import places, snapshot
from tests.support.world import OPTIONS, TSCONFIG

connect = mcp.connect
SHAPES = """export interface Shape { area(): number }
export class Box<T extends object = {}> implements Shape {
  side = 1;
  area() { return square(this.side); }
}
export class Cube extends Box<{ a: 1 }> {
  area() { return 6; }
}
/** Multiplies by itself. */
export function square(n: number): number;
export function square(n: string): number;
export function square(n: any) { return n * n; }
"""
FILES = {
    "src/shapes.ts": SHAPES,
    "src/use.ts": 'import { square, Cube, Box } from "./shapes";\n'
    'export const cube = new Cube(); // 😀 "Cube"\n'
    'export const é = "😀" + square(2);\n',
}


@pytest.fixture
def client(world, connect):
    world.typescript(FILES, git=True)
    return connect()


def test_diagnostics_follow_a_patch_that_adds_moves_and_deletes(world, client):
    assert client.use("diagnostics").startswith("Nothing was checked")
    assert client.use("diagnostics", all=True).startswith("No problems in")
    world.write({"src/shapes.ts": SHAPES.replace("(n: number)", "(n: boolean)")})
    assert "src/use.ts:3:31 error TS2769" in client.use("diagnostics")
    world.write(
        {"src/shapes.ts": None, "lib/shapes.ts": SHAPES, "src/new.ts": "export const a: string = 1;\n"}
    )
    assert places(client.use("diagnostics")) == ["src/new.ts:1:14", "src/use.ts:1:35"]
    world.write({"src/new.ts": None, "src/use.ts": FILES["src/use.ts"].replace("./", "../lib/")})
    assert client.use("diagnostics").startswith("No problems in")
    assert "hint TS6133" in client.use("diagnostics", files=["src/use.ts"], severity="hint")


def test_long_answers_are_cut_and_counted(world, client):
    world.write({"src/many.ts": 'import { square } from "./shapes";\n' + "square(true);\n" * 70})
    text = client.use("diagnostics", files=["src"])
    assert text.startswith("70 errors in 3 checked files") and "... and 20 more in 1 file" in text
    text = client.use("references", symbol="square", limit=5)
    assert len(places(text)) == 5 and "77 references" in text and "72 more in 3 files" in text


def test_each_way_to_name_a_place(world, client):
    cube = ["src/shapes.ts:6:14"]
    world.write({"src/fee.ts": "\nexport const fee = 1;\n", "src/pay.ts": 'import { fee } from "./fee";\n'})
    assert places(client.use("definition", file="src/pay.ts", symbol="fee")) == ["src/fee.ts:2:14"]
    assert places(client.use("definition", symbol="Cube")) == cube
    assert places(client.use("definition", file="src/use.ts", symbol="Cube")) == cube
    assert places(client.use("definition", file="src/use.ts", symbol="Cube", line=2)) == cube
    assert places(client.use("definition", file="src/use.ts", line=2, column=27)) == cube
    assert places(client.use("definition", symbol="Cube.area")) == ["src/shapes.ts:7:3"]
    twins = ["src/shapes.ts:1:26", "src/shapes.ts:4:3", "src/shapes.ts:7:3"]
    assert places(client.refused("hover", symbol="area")) == twins
    assert places(client.refused("hover", file="src/shapes.ts", symbol="area")) == twins
    assert "It is on line 1, 3" in client.refused("hover", file="src/use.ts", symbol="square", line=2)
    assert "has only 4 lines" in client.refused("hover", file="src/use.ts", line=9, column=1)
    assert "[class Cube]" in client.refused("hover", symbol="Cub")


def test_kinds_of_definition(world, client):
    package = "node_modules/lib/"
    world.write(
        {
            f"{package}package.json": '{"name": "lib", "main": "index.js", "types": "index.d.ts"}',
            f"{package}index.d.ts": "export declare function run(): void;\n",
            f"{package}index.js": "\nexport function run() {}\n",
            "src/run.ts": 'import { run } from "lib";\nrun();\n',
        }
    )
    at = {"file": "src/run.ts", "symbol": "run", "line": 2}
    assert places(client.use("definition", **at, kind="declaration")) == [f"{package}index.d.ts:1:25"]
    assert places(client.use("definition", **at, kind="source")) == [f"{package}index.js:2:17"]
    assert places(client.use("definition", symbol="cube", kind="type")) == ["src/shapes.ts:6:14"]
    found = client.use("definition", symbol="Shape.area", kind="implementation")
    assert places(found) == ["src/shapes.ts:4:3", "src/shapes.ts:7:3"]


def test_references_hierarchies_hover_and_symbols(client):
    assert 'src/use.ts:3:24 export const é = "😀" + square(2);' in client.use("references", symbol="square")
    assert places(client.use("call_hierarchy", symbol="square")) == ["src/shapes.ts:4:19", "src/use.ts:3:24"]
    assert "[function square]" in client.use("call_hierarchy", symbol="Box.area", direction="outgoing")
    both = client.use("type_hierarchy", symbol="Box")
    assert re.match(r"1 supertype:\nsrc/shapes.ts:1:18 .*\n1 subtype:\nsrc/shapes.ts:6:14 ", both)
    assert places(client.use("type_hierarchy", symbol="Cube", direction="supertypes")) == [
        "src/shapes.ts:2:14"
    ]
    text = client.use("hover", file="src/use.ts", symbol="square", line=3, signature=True)
    assert "Multiplies by itself." in text and "2 signatures:" in text
    assert "side: number" in client.use("hover", symbol="cube", members=True)
    assert "src/shapes.ts:3:3 [property Box.side] side = 1;" in client.use("symbols", file="src/shapes.ts")
    assert places(client.use("symbols", query="Cube"))[0] == "src/shapes.ts:6:14"
    assert re.search(r"typescript 7\S+ for .*: running", client.use("status"))


def test_searches_cross_the_projects_of_a_monorepo(world, connect, compiler):
    corpus.lay_out("monorepo", world.root)
    client = connect()
    assert "packages/catalog/src/product.ts:1:" in client.use("references", symbol="Money")
    before = client.use("diagnostics", all=True)
    assert "No new errors." in client.use("rename", symbol="Money", new_name="Amount", apply=True)
    moved = client.use(
        "rename_file", file="packages/money/src/units.ts", new_path="packages/money/src/a/u.ts", apply=True
    )
    assert "No new errors." in moved and client.use("diagnostics", all=True) == before


def test_a_rename_keeps_every_other_byte_and_the_mode(world, client):
    text = b'\xef\xbb\xbfimport { square } from "./shapes";\r\n'
    text += b"/* caf\xe9 \xf0\x9f\x98\x80 */ square(1);\r\n\x0csquare(2)"
    world.write({"src/odd é.ts": text})
    (world.root / "src/odd é.ts").chmod(0o751)
    before = snapshot(world.root)
    at = {"file": "src/use.ts", "symbol": "square", "new_name": "power"}
    assert '+import { power, Cube, Box } from "./shapes";' in client.use("rename", **at)
    assert snapshot(world.root) == before
    assert client.use("rename", **at, apply=True).endswith("No new errors.")
    renamed = {
        path: held and (held[0].replace(b"square", b"power"), held[1]) for path, held in before.items()
    }
    assert snapshot(world.root) == renamed


def test_a_move_keeps_the_bytes_of_an_importer_that_is_not_utf8(world, client):
    text = b'/* caf\xe9 */ import { square } from "./shapes";\r\nsquare(1);\r\n'
    world.write({"src/latin.ts": text})
    assert "No new errors." in client.use("rename_file", file="src/shapes.ts", new_path="a b.ts", apply=True)
    assert (world.root / "src/latin.ts").read_bytes() == text.replace(b"./shapes", b"../a b")


def test_a_folder_that_the_project_leaves_out_is_not_clean(world, client):
    world.write({"scripts/broken.js": "let a = ;\n"})
    assert "includes no file there" in client.refused("diagnostics", files=["scripts"])
    assert client.use("diagnostics", files=["src", "scripts"]).startswith("Partial")
    assert "TS1109" in client.use("diagnostics", files=["scripts/broken.js"])


def test_a_write_ends_with_the_errors_that_it_caused_and_the_hook_does_not_repeat_them(world, client):
    agent = world.agent().start()
    assert "TS2322" in agent.shell({"src/old.ts": "export const old: string = 1;\n"})
    text = client.use("rename", symbol="é", new_name="cube", apply=True)
    assert "2 new errors" in text and "TS2451" in text and "old.ts" not in text
    assert "TS2451" not in agent.shell()


def test_what_cannot_be_renamed_is_an_error(world, client):
    before = snapshot(world.root)
    assert "is not a name" in client.refused("rename", symbol="Cube", new_name="a b", apply=True)
    assert client.refused("rename", file="src/use.ts", line=2, column=35, new_name="b", apply=True)
    assert "no edits" in client.refused("rename", symbol="Cube", new_name="Cube", apply=True)
    for target, cause in {"src/use.ts": "exists already", "../a.ts": "outside", ".git/a.ts": "git"}.items():
        assert cause in client.refused("rename_file", file="src/shapes.ts", new_path=target, apply=True)
    assert "into itself" in client.refused("rename_file", file="src", new_path="src/in", apply=True)
    # The importer is written first, and must be put back when the move fails.
    failed = client.refused("rename_file", file="src/shapes.ts", new_path="tsconfig.json/a.ts", apply=True)
    assert "nothing was" in failed and snapshot(world.root) == before


def test_a_module_that_is_augmented_moves_with_its_imports(world, connect):
    world.write(
        {
            "tsconfig.json": json.dumps({"compilerOptions": OPTIONS | {"paths": {"@/*": ["./src/*"]}}}),
            "src/core/index.ts": 'import { n } from "../n.js";\nexport interface Core { a: typeof n }\n',
            "src/n.ts": "export const n = 1;\n",
            "src/more.ts": "import './core';\ndeclare module './core' { interface Core { b: 2 } }\n",
            "src/use.ts": 'import type { Core } from "@/core";\nexport type B = Core["b"];\n',
        }
    )
    client = connect()
    assert "No new errors." in client.use("rename_file", file="src/core", new_path="src/a/base", apply=True)
    assert "No new errors." in client.use(
        "rename_file", file="src/a/base/index.ts", new_path="src/b.ts", apply=True
    )
    before = snapshot(world.root)
    refusal = client.refused("rename_file", file="src/b.ts", new_path="beyond/the/alias.ts", apply=True)
    assert "src/use.ts imports '@/b'" in refusal and snapshot(world.root) == before
    assert '"@/b"' in (world.root / "src/use.ts").read_text()
    assert '"./n.js"' in (world.root / "src/b.ts").read_text()
    assert client.use("diagnostics", all=True).startswith("No problems")


def test_a_configuration_follows_a_move_and_its_aliases_stay(world, connect):
    options = OPTIONS | {"paths": {"@lib/*": ["./src/lib/*"]}}
    config = json.dumps({"compilerOptions": options, "include": ["src/**/*"], "files": ["g.d.ts"]}, indent=2)
    use = 'import { n } from "@lib/n";\nexport const m = n + G;\n'
    files = {"src/lib/n.ts": "export const n = 1;\n", "src/use.ts": use, "g.d.ts": "declare const G: 1;\n"}
    world.write({"tsconfig.json": f"// é\n{config}"} | files)
    client = connect()
    for old, new in (("src/lib", "src/base"), ("src", "app"), ("g.d.ts", "types/g.d.ts")):
        assert "No new errors." in client.use("rename_file", file=old, new_path=new, apply=True)
        config = config.replace(old, new)
    assert (world.root / "tsconfig.json").read_text(encoding="utf-8") == f"// é\n{config}"
    assert (world.root / "app/use.ts").read_text() == use


def test_quick_fixes_organize_imports_and_format(world, client):
    path = world.root / "src/fix.ts"
    world.write(
        {"src/fix.ts": 'import { Cube, Box } from "./shapes";\r\nif (Box) {\r\n  square(  1);\r\n}\r\n'}
    )
    assert "[quickfix]" not in client.use("code_actions", file="src/fix.ts", line=2)
    listed = client.use("code_actions", file="src/fix.ts", line=3)
    assert '[quickfix] Update import from "./shapes"' in listed and "Organize Imports" in listed
    assert "no single action" in client.refused("code_actions", file="src/fix.ts", apply=True)
    client.use("code_actions", file="src/fix.ts", symbol="square", title="update import", apply=True)
    client.use("code_actions", file="src/fix.ts", kind="source.organizeImports", apply=True)
    assert client.use("format", file="src/fix.ts", line=2) == "The formatter changes nothing."
    assert "-  square(  1);\n+  square(1);" in client.use("format", file="src/fix.ts", line=3)
    client.use("format", file="src/fix.ts", apply=True)
    assert (
        path.read_bytes() == b'import { Box, square } from "./shapes";\r\nif (Box) {\r\n  square(1);\r\n}\r\n'
    )


def test_started_in_an_unrelated_folder_each_path_brings_its_root(world, connect):
    for name, value in (("one", "1"), ("two", "true")):
        world.write(
            {f"{name}/tsconfig.json": TSCONFIG, f"{name}/a.ts": f"export const a: string = {value};\n"}
        )
    client = connect(cwd=world.home.path)
    assert "no workspace folder" in client.refused("diagnostics")
    text = client.use("diagnostics", files=[str(world.root / name / "a.ts") for name in ("one", "two")])
    assert "Type 'number'" in text and "Type 'boolean'" in text
    assert sorted(each["root"] for each in world.status()["projects"]) == [
        str(world.root / "one"),
        str(world.root / "two"),
    ]
    assert "could be" in client.refused("symbols", file="a.ts")
    client.use("rename_file", file=str(world.root / "one/a.ts"), new_path="lib/", apply=True)
    assert (world.root / "one/lib/a.ts").is_file()


def tsc_errors(root):
    done = subprocess.run(
        [npm.tsc(), "-p", ".", "--pretty", "false"], cwd=root, capture_output=True, encoding="utf-8"
    )
    return sorted(re.findall(r"error (TS\d+)", done.stdout))


@pytest.mark.large
@pytest.mark.parametrize(
    ("name", "symbol", "file", "target", "least"),
    [
        ("rxjs", "Subscriber", "src/internal/Observable.ts", "src/core/stream/Stream.ts", 70),
        pytest.param(
            "effect", "fromNullable", "src/Option.ts", "src/data/Maybe.ts", 100, marks=pytest.mark.large
        ),
    ],
)
def test_a_rename_and_a_move_across_a_real_project_leave_tsc_as_it_was(
    world, connect, name, symbol, file, target, least
):
    corpus.lay_out(name, world.root)
    world.configure(stop_budget_seconds=28)
    before, client = tsc_errors(world.root), connect()
    home = "src/internal/Subscriber.ts" if name == "rxjs" else file
    renamed = client.use("rename", file=home, symbol=symbol, new_name="renamedByTest", apply=True)
    moved = client.use("rename_file", file=file, new_path=target, apply=True)
    assert int(re.search(r"Wrote (\d+) files", renamed)[1]) > 10
    assert int(re.search(r"Wrote (\d+) files", moved)[1]) >= least
    assert "new error (" not in renamed + moved and "new errors (" not in renamed + moved
    assert (world.root / target).is_file() and not (world.root / file).exists()
    assert tsc_errors(world.root) == before
