"""Finding a repository's TypeScript and JavaScript projects, and the compiler that judges each."""

import os
from collections.abc import Iterator, Mapping

from pull2push.config import launch
from pull2push.config.presets import PRESETS
from pull2push.impact.checker import Checker
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript import compiler, tsconfig
from pull2push.languages.typescript.build import Build
from pull2push.languages.typescript.compiler import Compiler
from pull2push.languages.typescript.tsc import Tsc
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.wire.uris import inside

_CONFIGS = ("tsconfig*.json", "jsconfig*.json")
MARKERS = (
    *_CONFIGS,
    "package.json",
    "package-lock.json",
    "deno.json",
    "deno.jsonc",
    ".flowconfig",
    ".pnp.cjs",
)
SOURCES = PRESETS["typescript"].files
_TYPESCRIPT = ("*.ts", "*.tsx", "*.mts", "*.cts")
_JAVASCRIPT = tuple(glob for glob in SOURCES if glob not in _TYPESCRIPT)
# The settings of tools are written as code, and no build has them.
_TOOL_SETTINGS = ("*.config.*", ".*rc.*")
_SERVER = ("typescript",)
_OTHER_SERVER = "typescript-language-server"
# For each file that marks another dialect: its name, its sources, and its own command.
_DIALECTS = {
    "deno.json": ("Deno", SOURCES, "deno check ."),
    "deno.jsonc": ("Deno", SOURCES, "deno check ."),
    ".flowconfig": ("Flow", _JAVASCRIPT, "npx flow check"),
}


def detect(survey: Survey) -> Iterator[Part]:
    if not (survey.files(*SOURCES, *_CONFIGS) and compiler.can_judge(survey.config.servers["typescript"])):
        return
    others = [_dialect(survey, path) for path in survey.files(*_DIALECTS)]
    yield from others
    configs = tsconfig.projects(survey.root, survey.files(*_CONFIGS))
    for group in _groups(configs):
        yield _part(survey, group, configs)
    taken = [part.folder for part in others] + [config.folder for config in configs.values()]
    packages = [os.path.dirname(path) for path in survey.files("package.json")]
    for folder in dict.fromkeys([survey.root, *packages]):
        if not any(inside(each, folder) for each in taken):
            sources = SOURCES if folder in packages else _TYPESCRIPT
            if any(not any(inside(each, p) for each in taken) for p in survey.files(*sources, below=folder)):
                taken += [folder] if folder in packages else []
                yield _syntax_only(survey, folder, sources)


def _groups(configs: Mapping[str, Tsconfig]) -> list[list[Tsconfig]]:
    """Those that have files, grouped where one needs another's output. Each comes after what it needs."""
    order: dict[str, None] = {}
    groups: list[set[str]] = []

    def needs(path: str, seen: set[str]) -> set[str]:
        for each in configs[path].references:
            if each in configs and each not in seen:
                seen.add(each)
                needs(each, seen)
        order.setdefault(path)
        return {each for each in seen if not configs[each].has_no_files}

    for path in (path for path, config in configs.items() if not config.has_no_files):
        group = needs(path, {path})
        groups = [each for each in groups if not each & group] + [
            group.union(*filter(group.intersection, groups))
        ]
    return [[configs[path] for path in order if path in group] for group in groups]


def _part(survey: Survey, group: list[Tsconfig], configs: Mapping[str, Tsconfig]) -> Part:
    last = group[-1]
    folder = os.path.commonpath([config.folder for config in group])
    names = ", ".join(survey.shown(config.path) for config in group[:3]) + ", ..." * (len(group) > 3)
    if any(os.path.exists(os.path.join(each, ".pnp.cjs")) for each in launch.project_folders(folder)):
        gap = "under Yarn's Plug'n'Play only Yarn can find the packages. Run `yarn tsc --noEmit`."
        return Part("TypeScript", folder, f"{names}, .pnp.cjs", SOURCES, stands_for=_SERVER, gap=gap)
    program = Compiler.of(survey, last.folder)
    projects = tuple(Tsc.of(program, config, _inner_projects(config, configs)) for config in group)
    checker: Checker = Build(projects) if len(group) > 1 else projects[0]
    bases = (path for config in group for path in config.layers if inside(survey.root, path))
    return Part(
        "TypeScript",
        folder,
        f"{names}, with {program.origin}",
        SOURCES,
        inputs=tuple(dict.fromkeys(("package.json", *map(survey.glob, bases)))),
        checker=checker,
        servers=(_OTHER_SERVER,)
        if _OTHER_SERVER in survey.config.enabled and not survey.config.detects
        else _SERVER,
        stands_for=_SERVER,
        gap=f"no tsconfig includes it. Add it to `include` in {survey.shown(group[0].path)}.",
        loose=(*_JAVASCRIPT, *_TOOL_SETTINGS),
        manifest=last.path if len(group) == 1 else "",
    )


def _inner_projects(config: Tsconfig, configs: Mapping[str, Tsconfig]) -> tuple[str, ...]:
    """The folders that a base of other projects takes in only because it has no `include` of its own."""
    if config.paths("include") is not None or config.paths("files") is not None:
        return ()
    heirs = (each.folder for each in configs.values() if config.path in each.layers)
    return tuple(
        sorted({folder for folder in heirs if folder != config.folder and inside(config.folder, folder)})
    )


def _dialect(survey: Survey, marker: str) -> Part:
    language, sources, command = _DIALECTS[os.path.basename(marker).lower()]
    gap = f"there is no checker for {language}. Run `{command}`, or describe it in a [checkers.NAME] table."
    folder = os.path.dirname(marker)
    return Part(
        language, folder, survey.shown(marker), sources, stands_for=_SERVER, gap=gap, loose=_TOOL_SETTINGS
    )


def _syntax_only(survey: Survey, folder: str, sources: tuple[str, ...]) -> Part:
    options = "" if survey.files(*_TYPESCRIPT, below=folder) else " --allowJs --checkJs"
    gap = f"with no tsconfig.json only syntax is checked. Run `npx -p typescript tsc --init{options}`."
    language = "JavaScript" if options else "TypeScript"
    servers = _SERVER if survey.config.detects or "typescript" in survey.config.enabled else ()
    return Part(
        language,
        folder,
        "source with no tsconfig.json",
        sources,
        servers=servers,
        gap=gap,
        loose=_TOOL_SETTINGS,
    )
