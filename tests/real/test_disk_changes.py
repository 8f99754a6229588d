"""Changes on the disk that a server's caches would outlast. An editor has no verdict to put them right."""

import json
import shutil
import sys

import pytest

from tests.support.mcp import places

links = pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
MISSING, WRONG_ARGUMENT = 2307, 2345
FEE = "export declare function fee(cents: string): void;\n"


def using(world, module, *errors):
    """An editor that has a caller of `fee` open, and has been shown these errors for it."""
    world.typescript({"src/main.ts": f'import {{ fee }} from "{module}";\nfee(1);\n'})
    editor = world.lsp("--editor")
    editor.open("src/main.ts")
    editor.sees("src/main.ts", *errors)
    return editor


def test_a_folder_is_removed_and_written_again(world):
    generated = {f"src/api/model{number}.ts": "export {};\n" for number in range(150)}
    generated["src/api/index.ts"] = "".join(f'export * from "./model{number}";\n' for number in range(150))
    world.write(generated | {"src/api/model77.ts": FEE})
    editor = using(world, "./api", WRONG_ARGUMENT)
    for kind, errors in (("number", []), ("boolean", [WRONG_ARGUMENT])) * 2:
        shutil.rmtree(world.root / "src/api")
        world.write(generated | {"src/api/model77.ts": FEE.replace("string", kind)})
        editor.sees("src/main.ts", *errors)


@pytest.mark.parametrize("name", ["fees", "@shop/fees"])
@pytest.mark.parametrize("others", [0, 400], ids=["first", "among many"])
def test_a_package_is_installed_where_a_look_up_had_failed(world, name, others):
    world.write(
        {
            f"node_modules/@shop/p{n}/a.js" if n % 9 == 0 else f"node_modules/p{n}/a.js": ""
            for n in range(others)
        }
    )
    editor = using(world, name, MISSING)
    world.write({f"node_modules/{name}/package.json": '{"types": "types/main.d.ts"}'})
    world.write({f"node_modules/{name}/types/main.d.ts": FEE})
    editor.sees("src/main.ts", WRONG_ARGUMENT)


@links
def test_a_workspace_package_is_built_for_the_first_time(world):
    world.write({".gitignore": "out\n", "fees/package.json": json.dumps({"types": "out/index.d.ts"})})
    (world.root / "node_modules").mkdir()
    (world.root / "node_modules/fees").symlink_to("../fees")
    editor = using(world, "fees", MISSING)
    world.write({"fees/out/index.d.ts": FEE})
    editor.sees("src/main.ts", WRONG_ARGUMENT)


@links
def test_a_module_appears_behind_a_link_that_leaves_the_project(world):
    for folder in (world.folder / "elsewhere", world.root / "src"):
        folder.mkdir()
    (world.root / "src/shared").symlink_to(world.folder / "elsewhere")
    editor = using(world, "./shared/fee", MISSING)
    (world.folder / "elsewhere/fee.ts").write_text(FEE)
    editor.sees("src/main.ts", WRONG_ARGUMENT)


def test_a_submodule_changes(world):
    world.write({"src/lib/fee.ts": FEE, ".gitmodules": '[submodule "lib"]\n\tpath = src/lib\n'})
    world.git("init", "-q")
    world.git("init", "-q", "src/lib")
    editor = using(world, "./lib/fee", WRONG_ARGUMENT)
    world.write({"src/lib/fee.ts": FEE.replace("string", "number")})
    editor.sees("src/main.ts")


def test_a_tracked_file_in_an_ignored_folder_is_checked(world):
    world.typescript({"build/tool.ts": "export {};\n"}, git=True)
    world.write({".gitignore": "build\n"})
    agent = world.agent().start()
    assert places(agent.shell({"build/tool.ts": "missing;"})) == ["build/tool.ts:1:1"]
