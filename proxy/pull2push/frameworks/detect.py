"""TypeScript's parts, of which those with components get their framework's checker and server."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pull2push.frameworks import angular, astro, mappers, nuxt, packages, svelte, vue
from pull2push.frameworks.compilers import joined, projects
from pull2push.frameworks.framework import Scoped, Wrapped
from pull2push.frameworks.nextjs import NextTsc
from pull2push.impact.parts import Part, Survey
from pull2push.languages.typescript import detect as typescript
from pull2push.languages.typescript import tsconfig
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.wire.uris import inside

MARKERS = (*typescript.MARKERS, nuxt.MARKER)
# Their checkers take one tsconfig at a time. Astro comes first, as it can have the others' components.
_SINGLE = (astro, svelte, angular)
_SERVERS = {mappers.SERVER, *(each.FRAMEWORK.server for each in (*_SINGLE, vue))}


def detect(survey: Survey) -> Iterator[Part]:
    parts = list(nuxt.detect(survey))
    taken = {os.path.normpath(f"{part.folder}/{name}") for part in parts for name in (".", ".nuxt", "server")}
    plain = [part for part in typescript.detect(survey) if part.folder not in taken]
    configs = {each.config: tsconfig.read(each.config) for part in plain for each in projects(part)}
    parts += [each for part in plain for each in _adapted(survey, part, configs)]
    for part in parts:
        yield _in_line(part, parts, [*configs.values()])
    yield from _unconfigured(survey, parts)


def _adapted(survey: Survey, part: Part, configs: dict[str, Tsconfig]) -> Iterator[Part]:
    rest = []
    for project in projects(part):
        config = configs[project.config]
        module = next((each for each in _SINGLE if each.FRAMEWORK.is_used(survey, config)), None)
        # svelte-check goes through a mapper by itself.
        if module and (module is svelte or not mappers.suffixes(config, project.compiler)):
            alone = replace(part, folder=config.folder, checker=project, manifest=config.path)
            yield module.adapt(survey, alone, config)
        else:
            rest.append(project)
    if projects(part) and not rest:
        return
    if len(rest) < len(projects(part)):
        part = replace(part, checker=joined(rest))
    mapped = [suffix for each in rest for suffix in mappers.suffixes(configs[each.config], each.compiler)]
    if mapped:
        yield mappers.adapt(survey, part, mapped)
    elif any(vue.FRAMEWORK.is_used(survey, configs[each.config]) for each in rest):
        yield vue.adapt(survey, part)
    elif part.checker and "next" in packages.declared(part.folder):
        yield replace(part, checker=NextTsc(part.checker))
    else:
        yield part


def _in_line(part: Part, parts: Sequence[Part], configs: Sequence[Tsconfig]) -> Part:
    """A framework's server also takes the plain projects in its folder, such as those of tests and tools."""
    neighbours = (each for each in parts if each.folder == part.folder)
    leader = next((each for each in neighbours if _SERVERS.intersection(each.servers)), None)
    if not (leader and part.checker):
        return part
    if projects(part):
        return replace(part, servers=leader.servers, checker=Wrapped(part.checker))
    near = tuple(config for config in configs if inside(part.folder, config.folder))
    return replace(part, checker=Scoped(part.checker, near))


def _unconfigured(survey: Survey, parts: Sequence[Part]) -> Iterator[Part]:
    """Components in a package that has no project for them."""
    for folder in map(os.path.dirname, survey.files("package.json")):
        declared = packages.declared(folder)
        for framework in (astro.FRAMEWORK, svelte.FRAMEWORK, vue.FRAMEWORK):
            glob = f"*{framework.suffix}"
            is_held = any(glob in part.sources and inside(part.folder, folder) for part in parts)
            if framework.package in declared and not is_held and survey.files(glob, below=folder):
                gap = f"no tsconfig.json or jsconfig.json includes it. Add it to one, for {framework.tool}."
                reason = f"{framework.package} in {survey.shown(os.path.join(folder, 'package.json'))}"
                yield Part(framework.language, folder, reason, (glob,), stands_for=("typescript",), gap=gap)
