import pytest

from pull2push.languages.typescript.outline import GLOBAL, Outline

A, B = "export declare const a: number;\n", "export declare const b: number;\n"
F, G = "export declare function f(x: 1): 1;\n", "export declare function f(x: 2): 2;\n"

EDITS = {
    "comments, spaces and order": (A + B, f"/** About b. */\n{B}\n{A.replace(': ', ':  ')}", set()),
    "a type": (A + B, A + B.replace("number", "string"), {"b"}),
    "one added and one removed": (A, B, {"a", "b"}),
    "the order of overloads": (F + G, G + F, {"f"}),
    "a comment's marks in a string": ('export type U = "http://a";', 'export type U = "http://b";', {"U"}),
    "a private type": (
        f"type P = 1;\ntype Q = P[];\nexport type R = Q;\n{A}",
        f"type P = 2;\ntype Q = P[];\nexport type R = Q;\n{A}",
        {"R"},
    ),
    "a spread type": (
        "type P = [1];\nexport type R = [...P];",
        "type P = [2];\nexport type R = [...P];",
        {"R"},
    ),
    "a member of the same name": (
        "type P = 1;\nexport type R = N.P;",
        "type P = 2;\nexport type R = N.P;",
        set(),
    ),
    "a renamed export": ("type P = 1;\nexport { P as Q };", "type P = 2;\nexport { P as Q };", {"Q"}),
    "an export that becomes a type": ('export { a } from "m";', 'export type { a } from "m";', {"a"}),
    "where an import leads": (
        'import { T } from "m";\nexport type R = T;',
        'import { T } from "n";\nexport type R = T;',
        {"R"},
    ),
    "a second variable": ("export declare const a: 1, b: 1;", "export declare const a: 1, b: 2;", {"a", "b"}),
    "a default export": (
        "declare const d: 1;\nexport default d;",
        "declare const d: 2;\nexport default d;",
        {"default"},
    ),
    "an assigned export": ("declare const d: 1;\nexport = d;", "declare const d: 2;\nexport = d;", {"*"}),
    "a star": (A, f'{A}export * from "m";', {"*"}),
    "a script": ("declare const a: 1;", "declare const a: 2;", {GLOBAL}),
    "an augmentation": (A, A + "declare global {\n    const g: 1;\n}", {GLOBAL}),
    "a module that becomes a script": (A, "declare const a: number;", {"a", "*", GLOBAL}),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_changes_these_exports(case):
    before, after, expected = EDITS[case]
    assert Outline(after).changed(Outline(before).signature, {}, set()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('import { T as U, V } from "m";\nexport type R = U;\nexport type S = V;', {"R"}),
        ('import * as M from "m";\nexport type R = M.T;\nexport type S = M.V;', {"R"}),
        ('import * as M from "m";\nexport type R = typeof M;', {"R"}),
        ('import M = require("m");\nexport type R = M.T;', {"R"}),
        ('export type R = import("m").T;\nexport type S = import("m").V;', {"R"}),
        ('export * from "m";\nexport * from "n";', {"T"}),
        ('export * as all from "m";', {"all"}),
        ('export { T as U, V } from "m";', {"U"}),
        ('import { T } from "n";\nexport type R = T;', set()),
        ('import { T } from "m";\ndeclare global {\n    const g: T;\n}', {GLOBAL}),
    ],
)
def test_a_changed_import_passes_through_unchanged_text(text, expected):
    outline = Outline(text)
    assert outline.changed(outline.signature, {"m": {"T"}}, set()) == expected


def test_an_inferred_type_is_matched_by_name_whatever_its_module():
    outline = Outline('export type R = import("far").T;\nexport type S = import("far").V;')
    assert outline.imports_inline
    assert outline.changed(outline.signature, {}, {"T"}) == {"R"}


def test_a_new_module_changes_only_its_own_names():
    assert Outline(A).changed(None, {}, set()) == {"a"}


def test_private_members_are_listed():
    text = "export declare class C {\n    private n;\n    private static readonly s;\n    open: 1;\n}"
    assert Outline(text).private == {"n", "s"}
