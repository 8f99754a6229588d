import pytest

from pull2push.languages.typescript.imports import taken

ALL = {"*"}
SOURCES = {
    'import d, { a, b as c, type T } from "m";': {"default", "a", "b", "T"},
    'import type { "a b" as c } from "m";': {"a b"},
    'import /* why */ { a } /* from "n" */ from\n"m";': {"a"},
    'import * as all from "m"; all.a; all\n  .b();': {"a", "b"},
    'import * as all from "m"; Object.keys(all);': ALL,
    'import all = require("m"); all.a;': {"a"},
    'import "m";': ALL,
    'export { a as b } from "m";': {"a"},
    'export * from "m";': ALL,
    'export * as all from "m";': ALL,
    'const page = { path: "/import", load: () => import("m") };': ALL,
    "await import(/* chunk */ `m`);": ALL,
    'type X = import("m").Y;': ALL,
    'let x: typeof import("m"), y: import("m").Y<1>[];': ALL,
    'const { a } = require("m");': ALL,
    'export {}; declare module "m" { interface A {} }': ALL,
    'const text = `\n/* import "n"\n`;\nimport { a } from "m"; // import "o"': {"a"},
    "// the module\n" + "/* a */ /* b */\n" * 5000 + 'import { a } from "m";': {"a"},
}


@pytest.mark.parametrize("text", SOURCES, ids=lambda text: text[:60])
def test_what_a_file_takes_from_a_module(text):
    assert {name: set(names) for name, names in taken("a.ts", text).items()} == {"m": SOURCES[text]}


@pytest.mark.parametrize("comment", ['/** @type {import("m").A} */', "/**\n * @import { A } from 'm'\n */"])
def test_only_javascript_imports_in_comments(comment):
    assert taken("a.js", f"{comment}\nlet a;") == {"m": ("*",)}
    assert taken("a.ts", f"{comment}\nlet a;") == {}


def test_jsx_text_is_no_import():
    assert taken("a.tsx", 'import A from "m"; <A>it\'s from "n", import("o")</A>;') == {"m": ("default",)}
