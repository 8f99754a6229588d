import pytest

from pull2push.languages.typescript.outline import GLOBAL, Outline

A, B = "export declare const a: number;\n", "export declare const b: number;\n"
F, G = "export declare function f(x: 1): 1;\n", "export declare function f(x: 2): 2;\n"

EDITS = {
    "comments and order": (A + B, f"/** About b. */\n{B}\n{A}", set()),
    "a type": (A + B, A + B.replace("number", "string"), {"b"}),
    "one added and one removed": (A, B, {"a", "b"}),
    "the order of overloads": (F + G, G + F, {"f"}),
    "a comment's marks in a string": ('export type U = "http://a";', 'export type U = "http://b";', {"U"}),
    "a private type": (
        f"type P = 1;\ntype Q = P[];\nexport type R = Q;\n{A}",
        f"type P = 2;\ntype Q = P[];\nexport type R = Q;\n{A}",
        {"P", "Q", "R"},
    ),
    "a spread type": (
        "type P = [1];\nexport type R = [...P];",
        "type P = [2];\nexport type R = [...P];",
        {"P", "R"},
    ),
    "a member of the same name": (
        "type P = 1;\nexport type R = N.P;",
        "type P = 2;\nexport type R = N.P;",
        {"P"},
    ),
    "a renamed export": ("type P = 1;\nexport { P as Q };", "type P = 2;\nexport { P as Q };", {"P", "Q"}),
    "an export that becomes a type": ('export { a } from "m";', 'export type { a } from "m";', {"a"}),
    "where an import leads": (
        'import { T } from "m";\nexport type R = T;',
        'import { T } from "n";\nexport type R = T;',
        {"R"},
    ),
    "a second variable": ("export declare const a: 1, b: 1;", "export declare const a: 1, b: 2;", {"a", "b"}),
    "spaces inside a literal": ('export type S = "  ";', 'export type S = "   ";', {"S"}),
    "a namespace without indentation": (
        "declare namespace N {\nexport type T = 1;\n}",
        "declare namespace N {\nexport type T = 2;\n}",
        {"N", GLOBAL},
    ),
    "variance": (f"export interface I<in out T> {{}}\n{A}", f"export interface I<in out U> {{}}\n{A}", {"I"}),
    "a default export": (
        "declare const d: 1;\nexport default d;",
        "declare const d: 2;\nexport default d;",
        {"d", "default"},
    ),
    "an assigned export": (
        "declare const d: 1;\nexport = d;",
        "declare const d: 2;\nexport = d;",
        {"d", "*"},
    ),
    "a star": (A, f'{A}export * from "m";', {"*"}),
    "a script": ("declare const a: 1;", "declare const a: 2;", {"a", GLOBAL}),
    "an augmentation": (A, A + "declare global {\n    const g: 1;\n}", {GLOBAL}),
    "a module that becomes a script": (A, "declare const a: number;", {"a", GLOBAL}),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_changes_these_exports(case):
    before, after, expected = EDITS[case]
    assert Outline(after).changed(Outline(before), {}, set()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('import { T as U, V } from "m";\nexport type R = U;\nexport type S = V;', {"R"}),
        ('import * as M from "m";\nexport type R = M.T;\nexport type S = M.V;', {"R"}),
        ('import * as M from "m";\nexport type R = typeof M;', {"R"}),
        ('import M = require("m");\nexport type R = M.T;', {"R"}),
        ('import * as M from "m";\nexport { M };', {"M"}),
        ('export * from "m";\nexport * from "n";', {"T"}),
        ('export * as all from "m";', {"all"}),
        ('export { T as U, V } from "m";', {"U"}),
        ('import { T } from "n";\nexport type R = T;', set()),
        ('import { T } from "m";\ndeclare global {\n    const g: T;\n}', {GLOBAL}),
    ],
)
def test_a_changed_import_passes_through_unchanged_text(text, expected):
    outline = Outline(text)
    assert outline.changed(outline, {"m": {"T"}}, set()) == expected


def test_an_inferred_type_is_matched_by_name_whatever_its_module():
    outline = Outline('export type R = import("far").T;\nexport type S = import("far").V[];')
    assert outline.changed(outline, {"near": {"make"}}, {"make", "T"}) == {"R"}


def test_a_new_module_changes_only_its_own_names():
    assert Outline(A).changed(Outline(""), {}, set()) == {"a"}


def test_a_long_chain_of_types_is_followed_to_its_end():
    chain = "".join(f"export interface I{n + 1} {{ next: I{n} }}\n" for n in reversed(range(3000)))
    before, after = (Outline(f"{chain}export type I0 = {n};") for n in (1, 2))
    assert len(after.changed(before, {}, set())) == 3001
