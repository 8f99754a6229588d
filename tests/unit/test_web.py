"""Which checker and server a project with components gets, and what is said where it gets none."""

import json
import os

import pytest

from pull2push.engine.detection import describe
from pull2push.impact.checker import diagnostic
from tests.support.projects import cli, program, project, write  # noqa: F401

VUE = {"vue": "3.5.0", "vue-tsc": "3.1.0", "typescript": "5.9.3"}
SVELTE = {"svelte": "5.0.0", "svelte-check": "4.0.0", "typescript": "5.9.3"}
ASTRO = {"astro": "5.0.0", "@astrojs/check": "0.9.0", "typescript": "5.9.3"}
ANGULAR = {"@angular/core": "20.0.0", "@angular/compiler-cli": "20.0.0", "typescript": "5.9.3"}
SOURCES = {"include": ["src"]}


@pytest.fixture
def detect(project, cli):  # noqa: F811
    """Lays out a project with these packages, and gives its parts by the tsconfig or file that marks each."""

    def run(packages, files, *, trusted=True, installed=True, **manifest):
        files = {"package.json": {"devDependencies": packages, **manifest}, "src/a.ts": ""} | files
        for name, version in packages.items() if installed else ():
            files[f"node_modules/{name}/package.json"] = {"version": version}
        for name, content in files.items():
            write(project / name, content if isinstance(content, str) else json.dumps(content))
        for name in ("node", "vue-tsc", "svelte-check", "svelte-kit", "astro") if installed else ():
            program(project / "node_modules/.bin" / name)
        assert not trusted or cli("trust")[0] == 0
        return {part.reason.partition(",")[0]: part for part in describe(str(project), {"PATH": ""})}

    return run


def admits(part, name, code=2322, source="ts"):
    return part.checker.admits(
        os.path.join(part.folder, *name.split("/")), diagnostic(1, 1, "", code, source)
    )


@pytest.mark.parametrize(
    ("packages", "component", "checker", "servers"),
    [
        (VUE, "A.vue", "vue-tsc", ("vue-tsserver",)),
        (VUE | {"vue-tsc": "1.8.27"}, "A.vue", "vue-tsc", ()),
        (SVELTE, "A.svelte", "svelte-check", ("svelteserver", "typescript")),
        (ASTRO, "A.astro", "astro check", ("astro-ls",)),
        (ANGULAR, "a.html", "ngc", ("angular-tsserver",)),
    ],
)
def test_each_framework_gets_its_own_checker(detect, packages, component, checker, servers):
    part = detect(packages, {"tsconfig.json": SOURCES, f"src/{component}": ""})["tsconfig.json"]
    assert (part.checker.name, part.servers) == (checker, servers)
    assert part.holds(part.folder, os.path.join(part.folder, "src", component))


def test_a_sample_of_a_framework_that_the_project_does_not_use_changes_nothing(detect):
    part = detect({"typescript": "5.9.3"}, {"tsconfig.json": SOURCES, "src/sample.vue": ""})["tsconfig.json"]
    assert (part.language, part.servers) == ("TypeScript", ("typescript",))


def test_one_server_takes_all_projects_of_a_folder_but_no_loose_file(detect):
    files = {
        "tsconfig.json": {"files": [], "references": [{"path": "tsconfig.app.json"}]},
        "tsconfig.app.json": SOURCES | {"exclude": ["src/*.spec.ts"]},
        "tsconfig.spec.json": {"include": ["src/*.spec.ts"]},
    }
    parts = detect(ANGULAR, files)
    app, spec = parts["tsconfig.app.json"], parts["tsconfig.spec.json"]
    assert (app.checker.name, spec.checker.name, spec.servers) == ("ngc", "tsc 5.9.3", app.servers)
    assert admits(app, "src/a.spec.ts") and admits(app, "src/a.html")
    assert not admits(app, "scripts/seed.ts")


@pytest.mark.parametrize(
    ("packages", "lock", "installed", "command"),
    [
        ({"vue": "3.5.0", "typescript": "5.9.3"}, "package-lock.json", True, "npm add -D vue-tsc"),
        ({"vue": "3.5.0"}, "pnpm-lock.yaml", True, "pnpm add -D vue-tsc typescript@6"),
        (VUE, "yarn.lock", False, "yarn install"),
    ],
)
def test_a_missing_checker_is_named_with_the_command_that_installs_it(
    detect, packages, lock, installed, command
):
    parts = detect(packages, {"tsconfig.json": SOURCES, "src/A.vue": "", lock: "{}"}, installed=installed)
    assert parts["tsconfig.json"].gap.endswith(f"is not installed. Run `{command}`.")


def test_without_trust_typescript_speaks_only_of_what_no_component_bears_on(detect):
    files = {"tsconfig.json": SOURCES, "src/A.vue": "", "src/main.ts": 'import A from "./A.vue";'}
    part = detect(VUE | {"typescript": "7.1.2"}, files, trusted=False)["tsconfig.json"]
    assert "pull2push trust" in part.gap and part.servers == ("typescript",)
    assert admits(part, "src/a.ts")
    assert not admits(part, "src/main.ts", 2307) and not admits(part, "src/a.ts", 7006)


def test_without_trust_nothing_judges_a_project_whose_types_were_never_generated(detect):
    files = {"tsconfig.json": SOURCES, "src/a.astro": ""}
    part = detect(ASTRO, files, trusted=False)["tsconfig.json"]
    assert (part.checker, part.servers) == (None, ()) and "pull2push trust" in part.gap


def test_components_with_no_project_are_said_to_be_unchecked(detect):
    part = detect({"vue": "3.5.0"}, {"src/A.vue": ""})["vue in package.json"]
    assert (part.checker, part.sources) == (None, ("*.vue",)) and "tsconfig.json" in part.gap


def test_svelte_check_gets_the_options_of_the_projects_script(detect):
    script = "svelte-kit sync && svelte-check --watch --compiler-warnings='a11y_autofocus:error'"
    files = {"tsconfig.json": SOURCES, "src/A.svelte": ""}
    part = detect(SVELTE, files, scripts={"odd": "echo '", "check": script})["tsconfig.json"]
    assert part.checker.inner.command[1:] == ("--compiler-warnings", "a11y_autofocus:error")
    assert admits(part, "src/A.svelte") and not admits(part, "src/A.svelte", "a11y_autofocus", "svelte")


def test_a_generated_folder_is_no_project_although_gitignore_forgets_it(detect):
    files = {
        "tsconfig.json": SOURCES,
        "src/A.svelte": "",
        ".svelte-kit/tsconfig.json": {"include": ["../src"]},
    }
    assert list(detect(SVELTE, files)) == ["tsconfig.json"]


def test_nuxt_is_one_part_however_many_projects_it_generates(detect, project):  # noqa: F811
    files = {
        "nuxt.config.ts": "",
        "tsconfig.json": {"files": [], "references": [{"path": ".nuxt/tsconfig.app.json"}]},
        ".nuxt/tsconfig.app.json": {"include": ["../src"]},
    }
    program(project / "node_modules/.bin/nuxt")
    (part,) = detect(VUE | {"nuxt": "4.0.0"}, files).values()
    assert (part.folder, part.checker.name, part.servers) == (str(project), "nuxt typecheck", ())
