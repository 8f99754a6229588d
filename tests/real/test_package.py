"""The built package, used outside the checkout."""

import os
import shutil
import sys
import zipfile

import pytest

from pull2push.install import bundled
from tests.support import claude, clients, codex, package, recorder
from tests.support.package import ROOT, uv


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return package.build(tmp_path_factory.mktemp("dist"))


def test_the_wheel_carries_the_plugin_the_sample_and_the_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    paths = [
        path for folder in (bundled.PLUGIN, bundled.SAMPLE) for path in folder.rglob("*") if path.is_file()
    ]
    expected = {f"pull2push/bundled/{path.relative_to(ROOT.resolve()).as_posix()}" for path in paths}
    assert {name for name in names if "/bundled/" in name} == expected
    assert any(name.endswith("licenses/LICENSE") for name in names)


def test_doctor_passes_after_uv_tool_install(wheel, tmp_path):
    home = clients.Home(tmp_path / "home", package.install(wheel, tmp_path))
    assert home.run("pull2push", "doctor").stdout.count("error TS2554") == 3


@pytest.mark.large
def test_a_setup_from_uvx_outlives_its_cache_and_needs_no_path(wheel, tmp_path):
    home = clients.Home(tmp_path / "Zo\u00eb's $home", claude.executable(), codex.executable())
    folders = home.env["PATH"].split(os.pathsep)
    home.env["PATH"] = os.pathsep.join(f for f in folders if not shutil.which("pull2push", path=f))
    cache = tmp_path / "cache"
    uvx = ["tool", "run", "--cache-dir", cache, "--python", sys.executable, "--from", wheel]
    python = uv(*uvx, "python", "-X", "utf8", "-c", "import sys; print(sys.executable)", cwd=tmp_path)

    assert "temporary" in home.run(python, "-m", "pull2push", "setup", "-y").stdout
    assert "Nothing to change" in home.run(python, "-m", "pull2push", "setup", "-y").stdout
    shutil.rmtree(cache)
    copy = home.own / "environment"
    python = next(copy.glob("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    assert "Nothing to change" in home.run(python, "-m", "pull2push", "setup", "-y").stdout

    # From here on, the recorder answers in place of the copy.
    [main] = copy.glob("**/site-packages/pull2push/__main__.py")
    shutil.copyfile(recorder.__file__, main)
    source = tmp_path.resolve() / "project" / "a.ts"
    source.parent.mkdir()
    source.write_text("export const a = 1;\n")
    (source.parent / "pull2push.py").write_text("raise SystemExit('the project was imported')")
    seen = claude.run(home, source.parent, [claude.lsp("hover", source, 1, 14), claude.mcp("status")])
    assert all(word in "".join(seen) for word in ("FROM_LSP", "FROM_HOOK", "FROM_MCP"))
    codex.approve_hooks(home)
    seen = codex.run(home, source.parent, [codex.shell("echo"), codex.mcp("status")])
    assert all(word in "".join(seen) for word in ("FROM_HOOK", "FROM_MCP"))

    home.run(sys.executable, "-m", "pull2push", "uninstall", "-y")
    assert not copy.exists()
