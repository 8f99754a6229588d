"""Edits to files, gathered in memory and then written whole or not at all."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator

from lsprotocol import types

from pull2push.disk import files
from pull2push.home import UserError
from pull2push.mcp.journal import Journal, Move, Write
from pull2push.wire import text as texts
from pull2push.wire.uris import inside, to_key

_BOM = "\ufeff"


class Patch:
    def __init__(self, admit: Callable[[str], None], encoding: str) -> None:
        """`admit` raises UserError for a real path that must not be written."""
        self._admit, self._encoding = admit, encoding
        # By the path that a file has now. None is a missing file.
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}
        # Files whose edits are dropped.
        self.spares: Callable[[str], bool] = lambda _: False
        # Made after the texts are written.
        self.moves: list[tuple[str, str]] = []

    @property
    def edited(self) -> list[str]:
        return [path for path, text in self._after.items() if text != self._before[path]]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self.edited, *(old for old, _ in self.moves)]))

    def text(self, path: str) -> str | None:
        """What a file is to hold, without its BOM."""
        if path not in self._after:
            self._after[path] = self._before[path] = _read(path)
        text = self._after[path]
        return text and text.removeprefix(_BOM)

    def texts(self) -> dict[str, str]:
        """Of the edited files."""
        return {path: self.text(path) or "" for path in self.edited}

    def set_text(self, path: str, text: str | None) -> None:
        self._admit(path)
        self.text(path)
        bom = _BOM if (self._before[path] or "").startswith(_BOM) else ""
        self._after[path] = text if text is None else bom + text

    def edit(self, path: str, edits: Iterable[object]) -> None:
        if self.spares(path):
            return
        self._admit(path)
        if (text := self.text(path)) is None:
            raise UserError(f"the server's edit is for {path}, which does not exist.")
        crlf = 0 < text.count("\n") == text.count("\r\n")
        changes = []
        for each in edits:
            if not isinstance(each, types.TextEdit | types.AnnotatedTextEdit):
                raise UserError("the server's edit is a snippet, which only an editor can fill in.")
            if "\ufffd" in each.new_text and "\ufffd" not in text:
                raise UserError(f"{path} is not UTF-8, and the edit would damage it. Convert it first.")
            ends = {"start": each.range.start, "end": each.range.end}
            span = {key: {"line": end.line, "character": end.character} for key, end in ends.items()}
            changes.append((span, re.sub(r"\r?\n", "\r\n", each.new_text) if crlf else each.new_text))
        try:
            self.set_text(path, texts.apply(text, changes, self._encoding))
        except ValueError as error:
            raise UserError(f"the server's edit of {path} is not valid: {error}.") from None

    def move(self, old: str, new: str) -> None:
        if (old, new) in self.moves:
            return
        self._admit(old)
        self._admit(files.real(new))
        # Where letter case is ignored, a change of case finds the file itself in the way.
        if os.path.lexists(new) and not (
            new != old and files.folded(new) == files.folded(old) and files.real(new) == old
        ):
            raise UserError(f"{new} exists already. Choose another name, or remove it first.")
        if inside(old, new):
            raise UserError("a folder cannot be moved into itself.")
        self.moves.append((old, os.path.join(files.real(os.path.dirname(new)), os.path.basename(new))))

    def add(self, edit: types.WorkspaceEdit | None) -> None:
        if edit and edit.document_changes is None:
            for uri, edits in (edit.changes or {}).items():
                self.edit(self._path(uri), edits)
        for change in (edit and edit.document_changes) or ():
            if isinstance(change, types.TextDocumentEdit):
                self.edit(self._path(change.text_document.uri), change.edits)
            elif isinstance(change, types.RenameFile):
                self.move(self._path(change.old_uri), _path_of(change.new_uri))
            elif isinstance(change, types.DeleteFile):
                self.set_text(self._path(change.uri), None)
            else:
                self._create(self._path(change.uri), change.options or types.CreateFileOptions())

    def add_more(
        self, edit: types.WorkspaceEdit | None, but: Callable[[str], bool] = lambda _: False
    ) -> None:
        """Another answer to the same question. Its places are those of the texts on disk."""
        spares, edited = self.spares, set(self.edited)
        self.spares = lambda path: path in edited or spares(path) or but(path)
        try:
            self.add(edit)
        finally:
            self.spares = spares

    def _create(self, path: str, options: types.CreateFileOptions) -> None:
        self._admit(path)
        if options.overwrite or self.text(path) is None:
            self.set_text(path, "")
        elif not options.ignore_if_exists:
            raise UserError(f"the server's edit creates {path}, which exists already.")

    def _path(self, uri: str) -> str:
        """Where the file that will have this URI is now."""
        path = files.real(_path_of(uri))
        for old, new in reversed(self.moves):
            path = old + path[len(new) :] if inside(new, path) else path
        return path

    def destination(self, path: str) -> str:
        for old, new in self.moves:
            path = new + path[len(old) :] if inside(old, path) else path
        return path

    def diff(self, shown: Callable[[str], str]) -> Iterator[str]:
        for old, new in self.moves:
            yield f"move {shown(old)} to {shown(new)}"
        for path in self.edited:
            before, after = self._before[path], self._after[path]
            yield "--- " + ("/dev/null" if before is None else shown(path))
            yield "+++ " + ("/dev/null" if after is None else shown(self.destination(path)))
            sides = [texts.lines(text.removeprefix(_BOM)) if text else [] for text in (before, after)]
            yield from list(difflib.unified_diff(sides[0], sides[1], n=0, lineterm=""))[2:]

    def journal(self) -> Journal:
        writes = [Write(path, self._before[path], self._after[path]) for path in self.edited]
        return Journal(writes, [Move(old, new) for old, new in self.moves])


def _path_of(uri: str) -> str:
    if not os.path.isabs(path := to_key(uri)):
        raise UserError(f"the server's edit is for {uri}, which is not a file.")
    return path


def _read(path: str) -> str | None:
    """The exact text, which encodes back to the same bytes."""
    if not os.path.lexists(path):
        return None
    if (seen := files.read(path)) is None:
        raise UserError(f"{path} is not a readable file of at most {files.MAX_FILE >> 20} MB.")
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        text = file.read()
    # The server's columns hold only if each stray byte was one character to it as well.
    if "\0" in text or len(text.removeprefix(_BOM)) != len(seen):
        raise UserError(f"{path} is not UTF-8. Convert it first.")
    return text
