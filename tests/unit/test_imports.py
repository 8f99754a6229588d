import pytest

from pull2push.languages.typescript import imports


@pytest.mark.parametrize(
    "text",
    [
        'import { a } from "./m";',
        "import './m'",
        'export*from"./m"',
        'import {\n  a,\n} from\n  "./m";',
        'await import(/* webpackChunkName: "x" */ `./m`)',
        'import m = require("./m");',
        'declare module "./m" {}',
        '/** @type {import("./m").T} */',
    ],
)
def test_each_way_to_name_a_module_is_found(text):
    assert imports.specifiers(text) == {"./m"}


def test_references_json_and_indexed_names():
    assert imports.specifiers('/// <reference path="a.ts" />\n') == {'/// <reference path="a.ts" />'}
    assert imports.json_names('import d from "../data/d.json"; const e = "e.json";') == ["d.json"]
    assert imports.indexed("a['b']; c[d]; type T = C[\"e\"];") == {"b", "e"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("const a = 1;", True),
        ('const a = import("./m");', True),
        ("export {}; declare global { const a: 1 }", True),
        ("export const a = 1;\nexport as namespace A;", True),
        ("/*\nimport this first\n*/\nconst a = 1;", True),
        ('import "./m";', False),
        ("// A note.\nexport const a = 1;", False),
    ],
)
def test_a_file_may_declare_globals(text, expected):
    assert imports.is_ambient(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('import { a as b } from "./m";', True),
        ('import { ab, $a } from "./m";', False),
        ('/** Like a. */\nimport { b } from "./m";', False),
        ('import * as M from "./m"; M.a;', True),
        ('import * as M from "./m"; M.b; M\n  .c;', False),
        ('import * as M from "./m"; keys(M);', True),
        ('import * as M from "./m"; ({ ...M });', True),
        ('import D, * as M from "./m"; keys(M);', True),
        ('export * from "./m";', True),
        ('const m = await import("./m");', True),
    ],
)
def test_a_change_to_one_export_can_matter(text, expected):
    assert imports.uses(text, "./m", {"a"}, javascript=False) == expected


def test_comments_count_in_javascript_and_a_default_has_any_name():
    assert imports.uses('/** @type {M.a} */\nimport * as M from "./m";', "./m", {"a"}, javascript=True)
    assert imports.uses('import b from "./m";', "./m", {"default"}, javascript=False)
