"""Seeded cases of odd but valid modules: an export, the way that it takes to a user, and an edit to it."""

import random
import string
from dataclasses import dataclass
from typing import NamedTuple

OPTIONS = {"checkJs": True, "jsx": "preserve", "lib": ["es2022"], "paths": {"@/*": ["./*"]}, "types": []}
SHARED = {"jsx.d.ts": "declare namespace JSX { interface Element {} }\ndeclare const React: any;\n"}


class Thing(NamedTuple):
    """NAME is the declared name, and USED whatever a user calls it. The edit turns `old` into `new`."""

    declaration: str
    use: str
    old: str = "number"
    new: str = "string"
    suffix: str = ".ts"
    is_type: bool = False


THINGS = {
    "function": Thing("function NAME(a: number) { return a; }", "USED(1);"),
    "parameter": Thing("const NAME = <T,>(a: T) => a;", "USED(1);", "a: T", "a: T, b: T"),
    "inferred": Thing("const NAME = [1].map((n) => n + 1);", "USED[0].toFixed();", "n + 1", "`${n}`"),
    "method": Thing("class NAME { #p = 1; run(a: number) { return this.#p; } }", "new USED().run(1);"),
    "private member": Thing("class NAME { private p = 1; }", 'new USED()["p"] * 2;', "= 1", "= ''"),
    "enum": Thing("enum NAME { A, B }", "USED.B;", ", B", ""),
    "namespace": Thing("namespace NAME {\nexport const v: number = null!;\n}", "USED.v.toFixed();"),
    "hidden type": Thing(
        "const NAME: { q: NAMEQ } = null!;\ninterface NAMEQ { p: NAMEP }\ntype NAMEP = number;",
        "USED.q.p.toFixed();",
    ),
    "spaces": Thing('function NAME(a: " /* */ " | 1) {}', 'USED(" /* */ ");', "*/ ", "*/  "),
    "template type": Thing("function NAME(a: `\n//${number}`) {}", 'USED("\\n//1");', "//", "/*"),
    "variance": Thing("class NAME<in out T extends number = never> { t?: T }", "new USED<1>();"),
    "component": Thing("function NAME(p: { w: number }) { return <></>; }", "<USED w={1} />;", suffix=".tsx"),
    "JSDoc": Thing("/** @param {number} a */ function NAME(a) {}", "USED(1);", suffix=".js"),
    "type": Thing("type NAME = number[];", "[1]", is_type=True),
    "interface": Thing("interface NAME { get n(): number }", "{ n: 1 }", is_type=True),
}
# Each is valid between any two statements, in any kind of file.
NOISE = [
    'void "import { gone } from \\"./nowhere\\"";',
    "void ['/import', 'from', 'require(', '/*'];",
    "void `\n/*.log\nexport const fake = 1;\n`;",
    "void `${`import(\"./${1}\")`}\n// from './a'`;",
    "void /[/*]import\\(['\"]/;",
    "// the module\n" + "/* a */ /* b */\n" * 30,
    '/*\nimport { fake } from "./nowhere";\nexport declare const fake: 1;\n*/',
    "// declare global { const fake: 1 }",
    "void { import: 1, from: 2, export: 3, require: () => 'x' }.require();",
    "void 'ünï 😀 \u00a0';",
    "void ((a = 4, b = 2) => a / b / 1); // a / b /",
]
JSX_NOISE = ['void <>it\'s import "x" from /* no comment</>;']
# FROM is the specifier, NAME the export, and USE the statement that uses it. The name that it gets is second.
VALUE_IMPORTS = {
    "named": ("import { NAME as Own } from FROM;\nUSE", "Own"),
    "cramped": ("import{NAME as Own}from/* here */FROM\n;USE", "Own"),
    "late": ("() => { USE };\nimport {\n  NAME as Own, // }\n} from\n  FROM;", "Own"),
    "namespace": ("import * as all from FROM;\nUSE", "all.NAME"),
    "taken apart": ("import * as all from FROM;\nconst { NAME: Own } = all;\nUSE", "Own"),
    "dynamic": (
        "export default { path: '/import', load: () => import(FROM).then((m) => { USE }) };",
        "m.NAME",
    ),
    "awaited": ("export {};\nconst { NAME: Own } = await import(/* chunk */ FROM);\nUSE", "Own"),
    "import require": ("import all = require(FROM);\nUSE", "all.NAME"),
    "require": ("const all = require(FROM);\nUSE", "all.NAME"),
}
TYPE_IMPORTS = {
    "type": "import type { NAME as Own } from FROM;\nexport const v: Own = USE;",
    "type namespace": "import type * as all from FROM;\nexport const v: all.NAME = USE;",
    "inline": "export const v: import(FROM).NAME = USE;",
    "inline alias": "type Own = import(FROM).NAME;\nexport const v: Own = USE;",
    "JSDoc type": "/** @type {import(FROM).NAME} */\nexport const v = USE;",
    "JSDoc import": "/** @import { NAME as Own } from FROM */\n/** @type {Own} */\nexport const v = USE;",
}
# Modules that pass NAME on.
RELAYS = {
    "star": "export * from FROM;",
    "clause": "export { NAME } from FROM;",
    "two steps": "import { NAME as Own } from FROM;\nexport { Own as NAME };",
    "value": "import * as all from FROM;\nexport const NAME = all.NAME;",
}
EDITS = ["type"] * 5 + ["lost export", "deleted", "harmless", "harmless"]


@dataclass
class Case:
    folder: str
    kinds: list
    files: dict
    # None deletes.
    edit: dict
    is_global: bool = False


def _filled(template, **words):
    for word, value in words.items():
        template = template.replace(word, value)
    return template


def _saved(chance, code, suffix):
    """The code among noise, with the line ends and the mark that some editor might give it."""
    noise = NOISE + JSX_NOISE * (suffix == ".tsx")
    before, after = (chance.sample(noise, chance.randint(0, 3)) for _ in range(2))
    text = "\n".join([*before, code, *after, ""])
    return chance.choice(["", "", "\ufeff", "#!/usr/bin/env node\n"]) + text.replace(
        "\n", chance.choice(["\n", "\n", "\r\n"])
    )


def _exported(chance, thing, name):
    """The way, the module's code, and the name of the export."""
    way = chance.choice(
        ["inline", "clause", "renamed", "default", *["CommonJS"] * 3 * (thing.suffix == ".js")]
    )
    declaration = thing.declaration.replace("NAME", name)
    if way == "inline":
        comment, mark, code = (
            declaration.rpartition("*/ ") if thing.suffix == ".js" else ("", "", declaration)
        )
        return way, f"{comment}{mark}export {code}", name
    ending, export = {
        "clause": (f"export {{ {name} }};", name),
        "renamed": (f"export {{ {name} as {name}$2 }};", f"{name}$2"),
        "default": (f"export {{ {name} as default }};", "default"),
        "CommonJS": (chance.choice([f"exports.{name} = {name};", f"module.exports = {{ {name} }};"]), name),
    }[way]
    return way, f"{declaration}\n{ending}", export


def _specifier(chance, folder, file):
    stem = file.rpartition(".")[0]
    names = [f"./{stem}", f"./{stem}.js", f"@/{folder}/{stem}", f"../{folder}/{stem.removesuffix('/index')}"]
    quote = chance.choice("\"'")
    return f"{quote}{chance.choice(names)}{quote}"


def _module_case(chance, folder, kind):
    thing, name = THINGS[kind], f"Name{folder}"
    way, code, export = _exported(chance, thing, name)
    last = source = chance.choice(["a", "a b", "lib/index"]) + thing.suffix
    files, kinds = {source: _saved(chance, code, thing.suffix)}, [kind, way]
    for number in range(0 if export == "default" else chance.choice([0, 0, 1, 2])):
        relay = chance.choice([each for each in RELAYS if each != "value" or not thing.is_type])
        relay = "clause" if way == "CommonJS" and not number else relay
        text = _filled(RELAYS[relay], NAME=export, FROM=_specifier(chance, folder, last))
        files[last := f"relay{number}.ts"] = _saved(chance, text, ".ts")
        kinds.append(relay)
    if thing.is_type:
        style = chance.choice(list(TYPE_IMPORTS))
        template, use, suffix = TYPE_IMPORTS[style], thing.use, ".js" if "JSDoc" in style else ".ts"
    else:
        is_plain = thing.suffix != ".tsx" and kind != "variance"
        style = chance.choice([each for each in VALUE_IMPORTS if each != "require" or is_plain])
        template, used = VALUE_IMPORTS[style]
        use = thing.use.replace("USED", used)
        suffix = ".js" if style == "require" else ".tsx" if thing.suffix == ".tsx" else ".ts"
    text = _filled(template, USE=use, NAME=export, FROM=_specifier(chance, folder, last))
    files[f"user{suffix}"] = _saved(chance, text, suffix)
    edit = chance.choice(EDITS)
    edited = {
        "type": code.replace(thing.old, thing.new),
        "lost export": thing.declaration.replace("NAME", name) + "\nexport {};",
        "deleted": None,
        "harmless": code,
    }[edit]
    return Case(
        folder, [*kinds, style, edit], files, {source: edited and _saved(chance, edited, thing.suffix)}
    )


def _global_case(chance, folder):
    # Unlike any other, or the compiler would suggest that one once this is gone.
    name = "G" + "".join(chance.choices(string.ascii_lowercase, k=12))
    way, file, code = chance.choice(
        [
            ("script", "a.ts", f"var {name}: {{ v: number }};"),
            ("ambient", "a.d.ts", f"declare namespace {name} {{\nexport const v: number;\n}}"),
            ("augmenting", "a.ts", f"export {{}};\ndeclare\tglobal {{ const {name}: {{ v: number }} }}"),
            ("JSDoc script", "a.js", f"/** @type {{{{ v: number }}}} */\nvar {name};"),
        ]
    )
    texts = [code, code.replace("number", "string")]
    before, after = texts if file == "a.d.ts" else (_saved(chance, text, ".ts") for text in texts)
    files = {file: before, "user.ts": _saved(chance, f"export const v = {name}.v.toFixed();", ".ts")}
    edit = chance.choice(["type", "type", "deleted"])
    return Case(
        folder, ["global", way, edit], files, {file: after if edit == "type" else None}, is_global=True
    )


def case(seed):
    """Its files are in a folder of its own, and no other case sees its names."""
    chance, folder = random.Random(seed), f"c{seed}"
    kind = chance.choice([*THINGS, "global"])
    made = _global_case(chance, folder) if kind == "global" else _module_case(chance, folder, kind)
    made.files, made.edit = (
        {f"{folder}/{name}": text for name, text in each.items()} for each in (made.files, made.edit)
    )
    return made
