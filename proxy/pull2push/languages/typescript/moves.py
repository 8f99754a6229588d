"""Keeping the links between a web project's files whole when one of them moves.

A server updates the imports that its compiler resolves. It leaves out style sheets, pictures, pages and
components, and TypeScript 7 also the imports of a module that some file augments. So every link is
followed here before the move and after it, and one that has lost its file is spelled anew.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote, unquote

from pull2push.disk import files
from pull2push.languages.support import Relink
from pull2push.languages.typescript.layout import Layout, Style, Target, moved, spelled
from pull2push.languages.typescript.links import SUFFIXES, Kind, Link, is_manifest, links
from pull2push.wire.uris import inside

# A bundler's `?raw`, or a fragment. At the start, `#` is an alias.
_TRAILER = re.compile(r"(?<=.)[?#].*|\Z", re.DOTALL)
_DOTS = (".", "..")
_ENDS_A_URL = re.compile(r"""[\s"'`()<>%?#\\]""")
_ENDS_A_STRING = re.compile(r"""["'`\\\r\n]|\$\{""")


def relink(old: str, new: str, paths: Sequence[str], edited: Mapping[str, str]) -> list[Relink]:
    # Manifests come first, as the aliases in them decide what the other files must say.
    move, texts = _Move(old, new, edited), dict(edited)
    found = [each for path in paths if is_manifest(path) for each in move.relinks(path)]
    for each in reversed(found):
        texts[each.path] = each.applied(texts.get(each.path) or files.read(each.path) or "")
    move = _Move(old, new, texts)
    return found + [each for path in paths if path.lower().endswith(SUFFIXES) for each in move.relinks(path)]


class _Move:
    def __init__(self, old: str, new: str, edited: Mapping[str, str]) -> None:
        self._old, self._new, self._edited = old, new, edited
        self._before, self._after = Layout(), Layout((old, new), edited)
        # A link from afar holds one of these words. The new name can hide a file that is there already.
        self._words = {each for path in (old, new) for word in _words(path) for each in (word, quote(word))}

    def relinks(self, path: str) -> Iterator[Relink]:
        text = files.read(path) or ""
        # Nearby, `./x` within a moved folder and `..` for an index name neither.
        is_near = inside(self._old, path) or inside(spelled(self._old, Style.FOLDER, Kind.MODULE), path)
        if not (is_near or path in self._edited or any(word in text for word in self._words)):
            return
        earlier = links(path, text)
        present = links(path, self._edited[path]) if path in self._edited else earlier
        if len(earlier) == len(present):  # a server's edit for a move changes names, and nothing else
            for was, link in zip(earlier, present, strict=True):
                if (name := self._name(path, was, link)) != link.name:
                    yield Relink(path, link.start, link.start + len(link.name), was.name, name)

    def _name(self, path: str, was: Link, link: Link) -> str | None:
        """What a link must be after the move. It was `was` before the server's edit."""
        (old_name, trailer), user = _split(was), moved(path, self._old, self._new)
        target = self._before.resolve(path, old_name, link.kind) if old_name else None
        if target is None:
            return link.name
        wanted = moved(target.path, self._old, self._new)

        def reaches(name: str) -> bool:
            reached = self._after.resolve(user, name, link.kind)
            return reached is not None and reached.path == wanted

        # A server does not know that a manifest follows the move, and gives up its names for relative ones.
        if reaches(old_name):
            return was.name
        if reaches(_split(link)[0]) and link.name.startswith(".") == was.name.startswith("."):
            return link.name
        for name in filter(reaches, self._spellings(user, old_name, link.kind, target, wanted)):
            # An address that had a space or a bracket in it as it is needs no encoding.
            is_raw = _ENDS_A_URL.search(was.name.removesuffix(trailer).replace("%", ""))
            if link.kind is Kind.URL and not is_raw:
                name = _ENDS_A_URL.sub(lambda found: quote(found[0]), name)
            if not _ENDS_A_STRING.search(name):
                return name + trailer
        # A broken import stops the move. Any other link is left to be named in the answer.
        return None if link.kind is Kind.MODULE and link.name == was.name else link.name

    def _spellings(self, user: str, name: str, kind: Kind, target: Target, wanted: str) -> Iterator[str]:
        """Names for `wanted` of the same sort as `name`, the most alike first."""
        folder = os.path.dirname(user)
        fuller = [Style.WHOLE] if target.style is Style.WHOLE else [Style.BARE, Style.WHOLE]
        for style in (target.style, *fuller):
            path = spelled(wanted, style, kind)
            if target.base is None:
                yield _relative(path, folder, name, kind)
                continue
            own = target.base
            for base in sorted(self._after.bases(folder, name), key=lambda each: each.prefix != own.prefix):
                # What leaves a folder of static files is no longer served as it is.
                is_served = base.prefix != "/" or base.path.startswith(moved(own.path, self._old, self._new))
                if path.startswith(base.path) and is_served and not base.exact:
                    yield base.prefix + path[len(base.path) :].replace(os.sep, "/")


def _relative(path: str, folder: str, like: str, kind: Kind) -> str:
    name = os.path.relpath(path, folder).replace(os.sep, "/")
    if like.startswith(".") and name.split("/")[0] not in _DOTS:
        name = f"./{name}"
    # As an address, `.` ends in a slash too.
    is_folder = like.endswith("/") or (kind is Kind.URL and like.split("/")[-1] in _DOTS)
    return f"{name}/" if is_folder and name != like else name


def _split(link: Link) -> tuple[str, str]:
    """The part that names a file, and what follows it."""
    trailer = _TRAILER.search(link.name)
    assert trailer
    name = link.name[: trailer.start()]
    return unquote(name) if link.kind is Kind.URL else name, trailer[0]


def _words(path: str) -> Iterator[str]:
    for style in (Style.BARE, Style.FOLDER):
        yield os.path.basename(spelled(spelled(path, style, Kind.MODULE), style, Kind.STYLE))
