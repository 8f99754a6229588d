import pytest

from pull2push.config.presets import PRESETS, for_command, restricted
from pull2push.core.globs import first_invalid, matches
from tests.support.samples import MORE_SAMPLES

SAMPLES = {
    "typescript": "a.tsx",
    "typescript-language-server": "a.cjs",
    "ty": "a.py",
    "pyright": "a.pyi",
    "ruff": "a.py",
    "eslint": "a.js",
    "json": "a.jsonc",
    "css": "a.scss",
    "gopls": "go.mod",
    "rust-analyzer": "a.rs",
    "clangd": "a.hpp",
    "ruby-lsp": "a.rb",
    "roslyn": "a.cs",
    "metals": "a.scala",
    "bsl": "a.bsl",
    "vue-tsserver": "a.vue",
    "angular-tsserver": "a.html",
    "svelteserver": "a.svelte",
    "astro-ls": "a.astro",
    "typescript-mapped": "a.vue",
    **{name: sample.file for name, sample in MORE_SAMPLES.items()},
}
SHARED_COMMANDS = {
    "vue-tsserver": "typescript-language-server",
    "angular-tsserver": "typescript-language-server",
    "typescript-mapped": "typescript",
}


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_is_complete(name):
    server = PRESETS[name]
    assert matches(server.files, f"src/{SAMPLES[name]}")
    assert not matches(server.files, "README.md")
    assert server.language_ids["." + SAMPLES[name].split(".")[1]]
    assert server.install_hint
    assert first_invalid(server.files + server.root_markers + server.project_files) is None
    assert for_command(server.command).name == SHARED_COMMANDS.get(name, name)


def test_an_untrusted_project_keeps_tombi_offline():
    assert (PRESETS["tombi"].env, restricted(PRESETS["tombi"]).env) == ({}, {"TOMBI_OFFLINE": "true"})


def test_the_servers_that_run_project_code():
    marked = {name for name, server in PRESETS.items() if server.runs_project_code}
    assert marked >= {"typescript-language-server", "eslint", "rust-analyzer", "ruby-lsp", "roslyn", "metals"}
    assert marked >= {"basedpyright", "pyrefly", "oxlint", "jdtls"}
    assert marked.isdisjoint({"typescript", "ty", "ruff", "pyright", "gopls", "clangd", "json", "css"})


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ([r"C:\Tools\Pyright-LangServer.CMD", "--stdio"], "pyright"),
        (["/usr/bin/clangd-19"], "clangd"),
        (["tsc", "--watch"], "tsc"),
        (["/opt/my tools/zls.exe"], "zls"),
    ],
)
def test_a_command_gets_every_file(command, name):
    server = for_command(command)
    assert (server.name, server.command, server.files) == (name, tuple(command), ("*",))


def test_typescript_keeps_its_own_files_under_either_name():
    server = for_command(["/x/tsgo", "--lsp", "--stdio"])
    assert (server.name, server.pulls_unopened, len(server.files)) == ("typescript", True, 8)
