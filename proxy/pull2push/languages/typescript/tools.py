"""What the MCP tools need for TypeScript and JavaScript beyond their servers."""

from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from pull2push.backend.disk_backend import DiskBackend
from pull2push.languages.support import Relink, Tools
from pull2push.languages.typescript import links, moves, syntax
from pull2push.languages.typescript.access import program_of
from pull2push.wire.messages import Json

_CLAUSES = ("extends_clause", "implements_clause", "extends_type_clause")


class _AnyServer(Tools):
    def supertypes(self, path: str, text: str, offset: int) -> list[int] | None:
        data, start = text.encode(errors="replace"), len(text[:offset].encode(errors="replace"))
        name = syntax.parse(path, text).root_node.named_descendant_for_byte_range(start, start)
        if name is None or name.parent is None:
            return []
        return [len(data[: each.start_byte].decode()) for each in _heritage(name.parent)]


class _Native(_AnyServer):
    def relinks(self, path: str) -> bool:
        return path.lower().endswith((*links.SUFFIXES, ".json"))

    def misplaces(self, path: str) -> bool:
        # It puts the edits of a `tsconfig.json` at the start of the file.
        return path.lower().endswith(".json")

    def relink(self, old: str, new: str, files: Sequence[str], edited: Mapping[str, str]) -> list[Relink]:
        return moves.relink(old, new, files, edited)

    def expanding_hover(self) -> Json | None:
        return {"verbosityLevel": 1}

    async def before_move(self, backend: DiskBackend) -> None:
        # Unless the API has brought all its projects up to date, it gives edits for their old texts.
        if not await program_of(backend):
            backend.stop()


def _heritage(declaration: Node) -> Iterator[Node]:
    """The last word of each name after `extends` and `implements`."""
    for child in declaration.named_children:
        if child.type == "class_heritage":
            yield from _heritage(child)
        elif child.type in _CLAUSES:
            for each in child.named_children:
                if each.type not in ("type_arguments", "comment"):
                    yield _last_word(each)


def _last_word(node: Node) -> Node:
    inner = next(filter(None, map(node.child_by_field_name, ("name", "property", "function"))), None)
    return _last_word(inner) if inner else node


NATIVE, TSSERVER = _Native(), _AnyServer()
