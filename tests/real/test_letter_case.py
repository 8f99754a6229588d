"""On a disk that ignores letter case, as those of Windows and macOS do, a file has one identity."""

import os

import pytest

from pull2push.disk import files
from tests.support import mcp
from tests.support.mcp import places

connect = mcp.connect
GOOD = "export function withTax(cents: number) { return cents; }\n"
BROKEN = GOOD.replace("number", "string")


@pytest.fixture(autouse=True)
def project(world):
    if not world.root.with_name(world.root.name.upper()).exists():
        pytest.skip("this disk tells letter case apart")
    world.typescript({"src/price.ts": GOOD, "src/cart.ts": importer("./price")})


def importer(name):
    return f'import {{ withTax }} from "{name}";\nwithTax(1);\n'


def rename(world, old, new):
    os.rename(world.root / old, world.root / new)


def test_a_file_is_renamed_in_its_case_alone(world):
    agent = world.agent().start()
    agent.read("src/price.ts")
    assert places(agent.shell({"src/price.ts": BROKEN})) == ["src/cart.ts:2:9"]
    assert "1 fixed" in agent.shell({"src/price.ts": GOOD})
    rename(world, "src/price.ts", "src/Price.ts")
    assert agent.shell({"src/cart.ts": importer("./Price")}) == ""
    assert agent.stop() == ""
    assert world.run("check", "--all").returncode == 0
    assert places(agent.shell({"src/Price.ts": BROKEN})) == ["src/cart.ts:2:9"]


def test_a_folder_is_renamed_in_its_case_alone(world):
    agent = world.agent().start()
    agent.read("src/price.ts")
    rename(world, "src", "Src")
    assert agent.shell() + agent.stop() == ""
    assert set(places(agent.shell({"Src/price.ts": BROKEN}) + agent.stop())) == {"Src/cart.ts:2:9"}


def test_an_error_is_listed_under_the_new_name_only(world):
    agent = world.agent().start()
    assert places(agent.shell({"src/Old.ts": "missing;"})) == ["src/Old.ts:1:1"]
    rename(world, "src/Old.ts", "src/old.ts")
    assert "Old.ts" not in agent.shell() + agent.stop()
    assert places(world.run("check", "--all").stdout) == ["src/old.ts:1:1"]


def test_an_editor_sees_no_false_error_after_such_a_rename(world):
    editor = world.lsp("--editor")
    editor.open("src/cart.ts")
    editor.sees("src/cart.ts")
    world.write({"src/price.ts": BROKEN})
    editor.sees("src/cart.ts", 2345)
    rename(world, "src/price.ts", "src/Price.ts")
    world.write({"src/Price.ts": GOOD})
    editor.edit("src/cart.ts", importer("./Price") + "missing;")
    editor.sees("src/cart.ts", 2304)


def test_an_importer_spells_the_file_otherwise(world):
    options = '{"compilerOptions": {"noEmit": true, "forceConsistentCasingInFileNames": false}}'
    world.write({"tsconfig.json": options, "src/cart.ts": importer("./PRICE")})
    agent = world.agent().start()
    agent.read("src/price.ts")
    told = agent.shell({"src/price.ts": BROKEN + "missing;"}) + agent.stop()
    assert set(places(told)) == {"src/cart.ts:2:9", "src/price.ts:2:1"}


def test_an_agent_spells_the_file_otherwise(world):
    agent = world.agent().start()
    world.write({"src/price.ts": GOOD + "missing;"})
    root = world.root.with_name(world.root.name.upper())
    assert places(agent.step("Write", file_path=str(root / "SRC/PRICE.TS"))) == ["src/price.ts:2:1"]
    assert places(world.run("check", "SRC/PRICE.TS").stdout) == ["src/price.ts:2:1"]
    assert files.real(str(root)) == str(world.root)


def test_rename_file_changes_the_case_alone(world, connect):
    text = connect().use("rename_file", file="src/price.ts", new_path="src/Price.ts", apply=True)
    assert "No new errors." in text
    assert sorted(path.name for path in (world.root / "src").iterdir()) == ["Price.ts", "cart.ts"]
    assert (world.root / "src/cart.ts").read_text() == importer("./Price")


COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.fixture
def accents(world):
    world.write({f"src/{COMPOSED}.ts": GOOD, "src/cart.ts": importer(f"./{COMPOSED}")})
    if not (world.root / f"src/{DECOMPOSED}.ts").exists():
        pytest.skip("this disk tells composed accents from decomposed ones")


def test_an_agent_spells_an_accent_otherwise(world, accents):
    agent = world.agent().start()
    told = agent.edit(f"src/{DECOMPOSED}.ts", BROKEN + "missing;")
    assert set(places(told)) == {"src/cart.ts:2:9", f"src/{COMPOSED}.ts:2:1"}
    assert set(places(agent.stop())) == set(places(told))


def test_an_importer_spells_an_accent_otherwise(world, accents):
    world.write({"src/cart.ts": importer(f"./{DECOMPOSED}")})
    agent = world.agent().start()
    agent.read(f"src/{COMPOSED}.ts")
    told = agent.shell({f"src/{COMPOSED}.ts": BROKEN + "missing;"}) + agent.stop()
    assert set(places(told)) == {"src/cart.ts:2:9", f"src/{COMPOSED}.ts:2:1"}


def test_a_file_is_renamed_in_its_accent_alone(world, accents):
    agent = world.agent().start()
    agent.read(f"src/{COMPOSED}.ts")
    rename(world, f"src/{COMPOSED}.ts", f"src/{DECOMPOSED}.ts")
    assert agent.shell() + agent.stop() == ""
    assert set(places(agent.shell({f"src/{DECOMPOSED}.ts": BROKEN}) + agent.stop())) == {"src/cart.ts:2:9"}
