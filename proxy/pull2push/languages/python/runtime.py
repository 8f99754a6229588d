"""For a project with no checker: what ty finds, less all that may well run."""

import ast
import os
import re
import warnings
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
_CALLS = (
    *("missing-argument", "too-many-positional-arguments", "unknown-argument"),
    *("parameter-already-assigned", "positional-only-parameter-as-kwarg"),
)
_MODULES = ("import-not-found", "missing-module-member", "missing-attribute")
# Each rule, and the exceptions that catch what it finds.
_RULES = {
    _NAME: {"NameError"},
    **{rule: {"TypeError"} for rule in _CALLS},
    **{rule: {"ImportError", "ModuleNotFoundError", "AttributeError"} for rule in _MODULES},
}
# Only the message says which module is meant, or whether it is a module that lacks an attribute.
_MODULE = re.compile(r"(?:Module|Cannot resolve imported module) `([\w.]+)`")
_SILENCED = re.compile(r"#.*(?:(?:type|pyright|pyrefly): *ignore|noqa|pylint: *disable)")


@dataclass(frozen=True)
class RunTime(Ty):
    name = "ty (run-time errors only)"
    # The folders that its modules are imported from.
    roots: tuple[str, ...] = ()
    only_notebooks: bool = False
    # The top-level modules that it has or had. Without that, one that was deleted would pass for a library.
    _own: set[str] = field(default_factory=set, compare=False, repr=False)

    async def judge(self, run: Run) -> Verdict:
        own = await anyio.to_thread.run_sync(self.own_files, run)
        notebooks = (run.at(path) for path in own if self.only_notebooks and path.endswith(".ipynb"))
        only = list(filter(os.path.isfile, notebooks))
        if self.only_notebooks and not only:
            return Verdict()
        verdict = await self.check(run, "--ignore=all", *(f"--error={rule}" for rule in _RULES), *only)

        def sift() -> None:
            committed = names_in(git(run.project, run.env, "ls-tree", "-rz", "--name-only", "HEAD"))
            self.learn([*own, *(os.path.normpath(os.path.join(run.project, name)) for name in committed)])
            kept = {p: [i for i in items if self.admits(p, i)] for p, items in verdict.diagnostics.items()}
            verdict.diagnostics = {path: items for path, items in kept.items() if items}

        await anyio.to_thread.run_sync(sift)
        return verdict

    def learn(self, paths: list[str]) -> None:
        for root in self.roots:
            below = (path[len(root) + 1 :] for path in paths if path.startswith(root + os.sep))
            # A folder of scripts, with no __init__.py, may share its name with a library.
            modules = (name.removesuffix(f"{os.sep}__init__.py") for name in below if name.endswith(".py"))
            self._own.update(name.removesuffix(".py") for name in modules if os.sep not in name)

    def admits(self, path: str, item: Json) -> bool:
        rule = item.get("code")
        if rule not in _RULES:
            return rule == _SYNTAX
        if rule in _MODULES and not self._lacks_own(path, str(item["message"])):
            return False
        source = _source(files.read(path) or "") if not path.endswith(".ipynb") else _Source("")
        line = item["range"]["start"]["line"] + 1
        return not (source.expects(line, _RULES[rule]) or (rule == _NAME and source.imports_all(self._own)))

    def _lacks_own(self, path: str, message: str) -> bool:
        module = named[1] if (named := _MODULE.match(message)) else ""
        if module.startswith("."):
            return True
        top = module.partition(".")[0]
        places = (os.path.join(root, top) for root in (*self.roots, os.path.dirname(path)))
        return bool(top) and (
            top in self._own
            or any(os.path.isfile(p + end) for p in places for end in (".py", "/__init__.py"))
        )


class _Source:
    """Where a file is prepared for an exception, and whether it has names that ty cannot see."""

    def __init__(self, text: str) -> None:
        self._lines = texts.lines(text)
        self._guarded: list[tuple[range, set[str]]] = []
        self._starred: set[str] = set()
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
                self._starred.add((node.module or "").partition(".")[0])

    def _guard(self, body: list[ast.stmt], guards: list[ast.expr]) -> None:
        names = {node.id for guard in guards for node in ast.walk(guard) if isinstance(node, ast.Name)}
        self._guarded.append((range(body[0].lineno, (body[-1].end_lineno or 0) + 1), names))

    def expects(self, line: int, exceptions: set[str]) -> bool:
        caught = any(line in lines and names & exceptions for lines, names in self._guarded)
        return caught or any(map(_SILENCED.search, self._lines[line - 1 : line]))

    def imports_all(self, but_from: set[str]) -> bool:
        return bool(self._starred - but_from)


_source = lru_cache(maxsize=8)(_Source)
