"""For a project with no checker: what ty finds, less all that may well run."""

import ast
import glob
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import anyio.to_thread

from pull2push.disk import files
from pull2push.disk.git import git, names_in
from pull2push.impact.checker import Run, Verdict
from pull2push.languages.python.ty import Ty
from pull2push.wire import text as texts
from pull2push.wire.messages import Json

_SYNTAX, _NAME = "invalid-syntax", "unresolved-reference"
_IMPORT, _MEMBER, _ATTRIBUTE = "import-not-found", "missing-module-member", "missing-attribute"
_CALLS = (
    *("missing-argument", "too-many-positional-arguments", "unknown-argument"),
    *("parameter-already-assigned", "positional-only-parameter-as-kwarg"),
)
# Each rule, and the exceptions that catch what it finds.
_RULES = {
    _NAME: {"NameError"},
    _ATTRIBUTE: {"AttributeError"},
    **{rule: {"ImportError", "ModuleNotFoundError"} for rule in (_IMPORT, _MEMBER)},
    **{rule: {"TypeError"} for rule in _CALLS},
}
# Only its message says which module or function ty means.
_MODULE = re.compile(r"(?:Module|Cannot resolve imported module) `([\w.]+)`")
_UNBOUND = re.compile(r"(?:function `|`(?=object\.))(\w+\.\w+)`")
_IMPORTABLE = (".py", ".pyx", ".c", ".so", ".pyd")
_SILENCED = re.compile(r"#.*(?:(?:type|pyright|pyrefly): *ignore|noqa|pylint: *disable)", re.IGNORECASE)


@dataclass(frozen=True)
class RunTime(Ty):
    name = "ty (run-time errors only)"
    # The folders that its modules are imported from.
    roots: tuple[str, ...] = ()
    only_notebooks: bool = False
    # The top-level modules that it has or had. Without that, one that was deleted would pass for a library.
    _own: set[str] = field(default_factory=set, compare=False, repr=False)
    # The members of modules that are assigned from outside, quoted as in a message.
    _assigned: set[str] = field(default_factory=set, compare=False, repr=False)

    async def judge(self, run: Run) -> Verdict:
        own = await anyio.to_thread.run_sync(self.own_files, run)
        notebooks = (run.at(path) for path in own if self.only_notebooks and path.endswith(".ipynb"))
        only = list(filter(os.path.isfile, notebooks))
        if self.only_notebooks and not only:
            return Verdict()
        verdict = await self.check(run, "--ignore=all", *(f"--error={rule}" for rule in _RULES), *only)
        await anyio.to_thread.run_sync(self._sift, run, verdict)
        return verdict

    def _sift(self, run: Run, verdict: Verdict) -> None:
        committed = names_in(git(run.project, run.env, "ls-tree", "-rz", "--name-only", "HEAD"))
        self.learn([*run.files(), *(os.path.normpath(os.path.join(run.project, name)) for name in committed)])
        for _ in range(2):  # the first round also learns what is assigned
            kept = {p: [i for i in items if self.admits(p, i)] for p, items in verdict.diagnostics.items()}
            verdict.diagnostics = {path: items for path, items in kept.items() if items}

    def learn(self, paths: Iterable[str]) -> None:
        sources = [path for path in paths if path.endswith(".py")]
        for root in self.roots:
            below = (path[len(root) + 1 :] for path in sources if path.startswith(root + os.sep))
            # A folder of scripts, with no __init__.py, may share its name with a library.
            modules = (name.removesuffix(f"{os.sep}__init__.py") for name in below)
            self._own.update(name.removesuffix(".py") for name in modules if os.sep not in name)

    def admits(self, path: str, item: Json) -> bool:
        rule, message = item.get("code"), str(item["message"])
        if rule not in _RULES:
            return rule == _SYNTAX
        if rule == _ATTRIBUTE and "module" not in message.lower():
            return False
        source = _source("" if path.endswith(".ipynb") else files.read(path) or "")
        line = item["range"]["start"]["line"] + 1
        if rule == _ATTRIBUTE:
            self._assigned.update(f"`{name}`" for name in source.assigned.get(line, ()))
        if rule in (_IMPORT, _MEMBER, _ATTRIBUTE) and not self._is_own(path, message):
            return False
        is_assigned = rule in (_MEMBER, _ATTRIBUTE) and message.rpartition(" ")[2] in self._assigned
        if is_assigned or source.expects(line, _RULES[rule]):
            return False
        # ty takes a method for a plain function, and a mixin's base for `object`, where it knows no better.
        if rule in _CALLS and (unbound := _UNBOUND.search(message)):
            return unbound[1] in re.findall(r"\w+\.\w+(?=\()", source.line(line))
        return rule != _NAME or source.starred <= self._own

    def _is_own(self, path: str, message: str) -> bool:
        """Whether this is about one of the project's modules, and not one that only ty cannot read."""
        module = named[1] if (named := _MODULE.match(message)) else ""
        name, folder = module.lstrip("."), os.path.dirname(path)
        if levels := len(module) - len(name):
            place = os.path.join(folder, *[".."] * (levels - 1), *name.split("."))
            return not any(each.endswith(_IMPORTABLE) for each in glob.glob(f"{glob.escape(place)}.*"))
        top = name.partition(".")[0]
        is_script = not os.path.isfile(os.path.join(folder, "__init__.py"))
        is_neighbour = is_script and os.path.isfile(os.path.join(folder, f"{top}.py"))
        return is_neighbour or top in self._own


class _Source:
    """What ty does not take into account in one file. Lines count from 1."""

    def __init__(self, text: str) -> None:
        self._lines = texts.lines(text)
        self._guarded: list[tuple[range, set[str]]] = []
        # The top-level modules that it imports all of, and the attributes that each line assigns.
        self.starred: set[str] = set()
        self.assigned: dict[int, set[str]] = {}
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = ast.walk(ast.parse(text))
        except (SyntaxError, ValueError, RecursionError):  # it may be of a newer Python than ours
            return
        for node in nodes:
            if isinstance(node, ast.Try):
                self._guard(node.body, [handler.type for handler in node.handlers if handler.type])
            elif isinstance(node, ast.With):  # pytest.raises, assertRaises, suppress
                self._guard(node.body, [item.context_expr for item in node.items])
            elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*" and not node.level:
                self.starred.add((node.module or "").partition(".")[0])
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.assigned.setdefault(node.lineno, set()).add(node.attr)

    def _guard(self, body: list[ast.stmt], guards: list[ast.expr]) -> None:
        names = {node.id for guard in guards for node in ast.walk(guard) if isinstance(node, ast.Name)}
        self._guarded.append((range(body[0].lineno, (body[-1].end_lineno or 0) + 1), names))

    def line(self, number: int) -> str:
        return "".join(self._lines[number - 1 : number])

    def expects(self, line: int, exceptions: set[str]) -> bool:
        caught = any(line in lines and names & exceptions for lines, names in self._guarded)
        return caught or bool(_SILENCED.search(self.line(line)))


_source = lru_cache(maxsize=8)(_Source)
