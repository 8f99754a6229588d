"""Writing all files or none, and the tool list."""

import contextlib
import errno
import itertools
import json
import os

import pytest
from lsprotocol import types

from pull2push.config.presets import PRESETS
from pull2push.config.schema import parse
from pull2push.home import UserError
from pull2push.mcp import catalog, journal, tools, writer
from pull2push.mcp.patch import Patch
from tests.support.mcp import snapshot

NEW = [types.TextEdit(types.Range(types.Position(0, 0), types.Position(0, 3)), "new\n")]


def patched(root):
    """Two edits, a new file, a deletion, and a folder that moves and is then edited under its new name."""

    def edit(name):
        return types.TextDocumentEdit(
            types.OptionalVersionedTextDocumentIdentifier((root / name).as_uri()), NEW
        )

    changes = [
        edit("a"),
        types.CreateFile((root / "made/c").as_uri()),
        edit("made/c"),
        types.DeleteFile((root / "b").as_uri()),
        types.RenameFile((root / "in").as_uri(), (root / "to/out").as_uri()),
        edit("to/out/d"),
        types.RenameFile((root / "a").as_uri(), (root / "z").as_uri()),
    ]
    patch = Patch(lambda _: None, "utf-16")
    patch.add(types.WorkspaceEdit(document_changes=changes))
    return patch


@pytest.fixture
def root(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path_factory.mktemp("home")))
    (tmp_path / "in").mkdir()
    for name in ("a", "b", "in/d"):
        (tmp_path / name).write_bytes(b"old\r\n")
    return tmp_path.resolve()


def test_a_patch_is_written_whole(root):
    writer.write(patched(root).journal())
    found = {path.relative_to(root).as_posix(): held[0] for path, held in snapshot(root).items() if held}
    assert found == {"z": b"new\r\n\r\n", "made/c": b"new\n", "to/out/d": b"new\r\n\r\n"}


def test_a_write_that_fails_at_any_step_leaves_every_file_as_it_was(root, monkeypatch):
    before, left = snapshot(root), 0
    monkeypatch.setattr(journal, "_locked", contextlib.nullcontext)

    def failing(real):
        def call(*arguments):
            nonlocal left
            if (left := left - 1) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        return call

    for name in ("replace", "rename", "fsync", "mkdir"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    for step in itertools.count(1):
        patch, left = patched(root), step
        try:
            journal.write(patch.journal())
        except UserError as error:
            assert "nothing was written" in str(error) and "No space" in str(error)
            assert snapshot(root) == before
        else:
            break
    assert step == 9


def test_a_file_that_changed_since_it_was_read_stops_the_write(root):
    patch = patched(root)
    (root / "in/d").write_bytes(b"odd\r\n")
    before = snapshot(root)
    with pytest.raises(UserError, match="d changed while"):
        writer.write(patch.journal())
    assert snapshot(root) == before


@pytest.mark.parametrize("data", ["old é".encode("utf-16"), b"old \xe2\x82 cut short"])
def test_a_file_whose_columns_are_in_doubt_is_refused(root, data):
    (root / "a").write_bytes(data)
    with pytest.raises(UserError, match="is not UTF-8"):
        patched(root)


def test_the_tool_list_is_small_and_says_which_tools_write():
    assert len(catalog.TOOLS) <= 16 and len(json.dumps(catalog.TOOLS)) <= 8000
    assert [tool["name"] for tool in catalog.TOOLS] == list(tools._HANDLERS)
    added = [
        catalog.extension_tool(*each) for server in PRESETS.values() for each in server.extensions.items()
    ]
    for tool in catalog.TOOLS + added:
        assert not (tool["annotations"]["readOnlyHint"] and "apply" in tool["inputSchema"]["properties"])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('mine = { description = "d" }', "either `method` or `command`"),
        ('mine = { description = "d", metod = "m" }', "Did you mean 'method'"),
        ('mine = { description = "d", method = "m", effect = "read" }', "Did you mean 'reads'"),
        ('mine = { description = "d", method = "m", inputs.file = "f" }', "'file' is taken"),
        ('mine = { description = "d", method = "m", params = 2026-01-01 }', "no dates"),
        ('"my tool" = { description = "d", method = "m" }', "a tool's name"),
        ("mine = 1", "servers.gopls.extensions"),
    ],
)
def test_a_mistake_in_an_extension_is_named(table, cause):
    with pytest.raises(UserError, match=cause):
        parse(f"[servers.gopls.extensions]\n{table}\n")
    assert parse('[servers.gopls.extensions]\ngo_imports.description = "mine"\n')
