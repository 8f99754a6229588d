"""What each real client loads from `plugin/`, with a recorder in the place of `pull2push`."""

import json
import os
import sys

import pytest

from pull2push.clients.codex.install import Codex
from pull2push.install.bundled import PLUGIN
from tests.support import claude, clients, codex, recorder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the recorder starts from a shell script")
SKILL = "check-type-errors-and-navigate-code"


@pytest.fixture
def home(tmp_path):
    home = clients.Home(tmp_path / "home", claude.executable(), codex.executable())
    recorder.install(tmp_path / "bin")
    home.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{home.env['PATH']}"
    return home


@pytest.fixture
def source(tmp_path):
    source = tmp_path.resolve() / "project" / "a.tsx"
    source.parent.mkdir()
    source.write_text("export const a = 1;\n")
    return source


def test_the_manifests_pass_strict_validation(home):
    for manifest in (PLUGIN, PLUGIN / ".claude-plugin" / "plugin.json"):
        assert "Validation passed" in home.run("claude", "plugin", "validate", "--strict", manifest).stdout


def test_claude_code_loads_its_own_parts_once(home, source):
    own = [claude.read(source), claude.lsp("hover", source, 1, 14), claude.mcp("status")]
    delegated = [claude.delegate(), claude.shell("false"), claude.END]
    seen = claude.run(home, source.parent, own + delegated, plugin=PLUGIN)

    assert [text.count("FROM_HOOK") for text in seen] == [1, 1, 1, 0, 1, 1]
    assert "FROM_LSP" in seen[1]
    assert f"FROM_MCP in {source.parent}" in seen[2]
    batch = "PostToolBatch"
    assert recorder.events(home) == [
        *("SessionStart", "UserPromptSubmit", batch, batch, "PreToolUse", batch),
        *("PreToolUse", "PreToolUse", batch, "SubagentStop", batch, "Stop"),
    ]
    [lsp] = recorder.read(home, "lsp")
    [opened] = [m["params"]["textDocument"] for m in lsp if m["method"] == "textDocument/didOpen"]
    assert opened["languageId"] == "typescriptreact"
    assert SKILL not in json.dumps(seen.requests)


@pytest.mark.parametrize("mode", codex.MODES)
def test_codex_loads_its_own_parts_once(home, source, mode):
    home.run("codex", "plugin", "marketplace", "add", PLUGIN)
    home.run("codex", "plugin", "add", "pull2push@pull2push")
    client = Codex(home.codex, home.env)
    assert len(client.unapproved_hooks()) == 6
    codex.approve_hooks(home)
    assert client.unapproved_hooks() == []

    own = [codex.edit(source, "export const a = 1;", "export const a = 2;"), codex.mcp("status")]
    delegated = [codex.delegate(), codex.shell("false"), codex.END]
    seen = codex.run(home, source.parent, own + delegated, mode=mode)

    assert source.read_text() == "export const a = 2;\n"
    assert [text.count("FROM_HOOK") for text in seen] == [1, 1, 0, 1, 0]
    assert f"FROM_MCP in {source.parent}" in seen[1]
    events, command = recorder.events(home), ["PreToolUse", "PostToolUse"]
    assert events[:5] == ["SessionStart", "UserPromptSubmit", "PostToolUse", *command]
    assert events[-4:] == [*command, "SubagentStop", "Stop"]
    assert SKILL in json.dumps(seen.requests[0])
    assert recorder.read(home, "lsp") == []
