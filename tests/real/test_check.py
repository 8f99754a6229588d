"""`pull2push check` on the real TypeScript 7."""

import json
import subprocess

import pytest

from tests.support.peer import wait_until
from tests.support.world import COMMAND

FILES = {
    "src/price.ts": "export const price = (cents: number) => cents;\n",
    "src/cart.ts": 'import { price } from "./price";\nprice(1);\nold;\n',
    "src/other.ts": "export {};\nconst unused = unrelated;\n",
}
MISMATCH = "Argument of type 'number' is not assignable to parameter of type 'string'."
CART = f"src/cart.ts:2:7 error TS2345: {MISMATCH}\n"


@pytest.fixture(autouse=True)
def project(world):
    world.typescript(FILES, git=True)


def check(world, *arguments, **options):
    done = world.run("check", *arguments, **options)
    return done.returncode, done.stdout


def test_by_default_it_checks_what_changed_and_what_that_broke(world):
    assert check(world) == (0, "")
    assert not world.running()
    world.write({"src/price.ts": FILES["src/price.ts"].replace("number", "string")})
    assert check(world) == check(world, cwd=world.root / "src") == (1, CART)
    world.git("checkout", ".")
    assert check(world) == (0, "")
    world.write({"src/price.ts": None})
    assert check(world)[1].startswith("src/cart.ts:1:23 error TS2307")


def test_all_paths_and_severity(world, compiler):
    code, text = check(world, "--all")
    assert (code, [line.split(" ")[0] for line in text.splitlines()]) == (
        1,
        ["src/cart.ts:3:1", "src/other.ts:2:16"],
    )
    assert check(world, "src") == (code, text)
    assert check(world, "price.ts", "../tsconfig.json", cwd=world.root / "src") == (0, "")
    assert "hint TS6133" in check(world, "--severity", "HINT", "src/other.ts")[1]


def test_all_is_what_the_configuration_says_and_writes_nothing(world, compiler):
    options = {"target": "es1", "incremental": True, "generateTrace": "trace", "explainFiles": True}
    config = json.dumps({"compilerOptions": options, "files": ["src/price.ts"]})
    world.write({"tsconfig.json": config})
    code, text = check(world, "--all")
    assert (code, [line.split(" ")[:3] for line in text.splitlines()]) == (
        1,
        [["tsconfig.json:1:32", "error", "TS6046:"]],
    )
    assert world.git("status", "--porcelain") == " M tsconfig.json\n"


def test_old_errors_stay_apart_through_several_checks_and_a_commit(world):
    broken = FILES["src/price.ts"].replace("number", "string")
    for ending in ("", "\n"):
        world.write({"src/price.ts": broken + ending})
        assert check(world) == (1, CART)
    world.commit()
    world.write({"src/price.ts": broken})
    assert check(world) == (0, "")


def test_json(world):
    result = json.loads(check(world, "--json", "src/cart.ts", "src/price.ts")[1])
    assert (
        result["summary"]["errors"],
        result["summary"]["files_checked"],
        result["summary"]["complete"],
    ) == (1, 2, True)
    item = {
        "line": 3,
        "column": 1,
        "severity": "error",
        "code": "TS2304",
        "message": "Cannot find name 'old'.",
    }
    assert result["files"] == [{"path": "src/cart.ts", "diagnostics": [item]}]


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["missing.ts"], {}, "there is no file or folder"),
        (["tool.py"], {}, "Add a [servers.ty] table"),
        (["left out"], {}, "left out/a.ts: no tsconfig includes it"),
        (["empty"], {}, "the project includes no file there"),
        (["--server", "nope"], {}, "no server named 'nope'"),
        (["--all"], {"PULL2PUSH_TSC": "/no/tsc"}, "PULL2PUSH_TSC"),
        (["--all"], {"PULL2PUSH_IDLE_MINUTES": "soon"}, "PULL2PUSH_IDLE_MINUTES"),
        (["--all", "--output", "src"], {}, "could not write src"),
    ],
)
def test_what_cannot_be_checked_exits_2_with_its_cause(world, arguments, env, cause):
    world.write(
        {"tool.py": "", "left out/a.ts": "", "empty/notes.md": "", "tsconfig.json": '{"include": ["src"]}'}
    )
    done = world.run("check", *arguments, **env)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_watch_replaces_its_output_after_each_change(world):
    output = world.root / "errors.txt"
    command = [*COMMAND, "check", "--watch", "--output", output.name]
    with subprocess.Popen(command, cwd=world.root, env=world.home.env, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(output.exists)
            world.write({"src/price.ts": FILES["src/price.ts"].replace("number", "string")})
            wait_until(lambda: output.read_text() == CART)
            world.kill_hub()
            world.write(FILES)
            wait_until(lambda: output.read_text() == "")
        finally:
            process.kill()


def test_a_file_with_an_upper_case_extension_is_never_called_clean_unchecked(world):
    world.write({"A.TS": "missing;"})
    done = world.run("check", "A.TS")
    # The compiler takes it for source only on a disk that ignores case.
    said = done.stdout + done.stderr
    assert done.returncode == (1 if "TS2304" in said else 2)
    assert "A.TS" in said
