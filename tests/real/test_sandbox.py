"""`check` as a command of the real Codex, whose sandbox forbids sockets and writing to the home folder."""

import sys

import pytest

from tests.support import clients, codex


@pytest.mark.skipif(sys.platform == "win32", reason="Codex's sandbox there needs an administrator's setup")
@pytest.mark.parametrize("hub", [False, True], ids=["alone", "beside a hub"])
def test_check_runs_the_engine_in_its_own_process(world, hub):
    world.home = clients.Home(world.home.path, codex.executable())
    caller = 'import { price } from "./price";\nprice(1);\n'
    world.typescript({"price.ts": "export function price(cents: number) {}\n", "cart.ts": caller}, git=True)
    if hub:
        world.run("check", "--all")
    before = world.status()
    world.write({"price.ts": "export function price(cents: string) {}\n"})
    world.write(
        {"tsconfig.json": '{"exclude": ["out"], "compilerOptions": {"target": "es1"}}', "out/a.ts": "b;"}
    )
    world.git("add", "tsconfig.json", "out")
    world.git("commit", "-qm", "an old mistake")
    scratch = world.folder / "scratch"
    scratch.mkdir()
    steps = [
        codex.shell('touch "$HOME/probe" || echo read-only'),
        codex.shell(f"TMPDIR='{scratch}' pull2push check; echo exit $?"),
        codex.shell("pull2push check --all"),
    ]
    # The scratch home lies in the temporary folder, which the sandbox would leave writable.
    (world.home.codex / "config.toml").write_text(
        "[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true\n"
        f"writable_roots = ['{scratch}']\n"
    )
    probe, checked, whole, doctor = codex.run(
        world.home, world.root, [*steps, codex.shell("pull2push doctor")]
    )

    assert "read-only" in probe
    assert "cart.ts:2:7 error TS2345" in checked
    assert "exit 1" in checked
    assert "tsconfig.json" not in checked
    assert "tsconfig.json:1:52 error TS6046" in whole  # with no folder to write to at all
    assert not any(scratch.iterdir())
    assert "out/a.ts" not in checked + whole
    assert "outside the sandbox" in doctor
    assert world.git("status", "--porcelain") == " M price.ts\n"
    assert [each["pid"] for each in world.status()["hubs"]] == [each["pid"] for each in before["hubs"]]
