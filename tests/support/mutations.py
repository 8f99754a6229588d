"""Seeded edits to a TypeScript project. Each takes a generator and the files, and returns what to write."""

import json
import posixpath
import re

_PRIMITIVE = r"\b(?:number|string|boolean)\b"
_EXPORT = r"^export (?:declare )?(?:abstract )?(?:const|function|class|interface|type|enum) ([\w$]+)"
_OPTIONS = ["noUnusedLocals", "noUnusedParameters", "noImplicitReturns", "noPropertyAccessFromIndexSignature"]
_OPTIONS += ["noUncheckedIndexedAccess", "exactOptionalPropertyTypes"]


def sources(files):
    return sorted(name for name in files if name.endswith(".ts"))


def _replacing(pattern, replacement):
    """Replaces one match, outside comments, in one file. `replacement` gets the match."""

    def mutate(chance, files):
        for name in chance.sample(sources(files), len(sources(files))):
            text = files[name]
            code = re.sub(r"/\*.*?\*/|//[^\n]*", lambda found: " " * len(found[0]), text, flags=re.DOTALL)
            if matches := list(re.finditer(pattern, code, re.MULTILINE)):
                found = chance.choice(matches)
                return {name: text[: found.start()] + replacement(found) + text[found.end() :]}
        return {}

    return mutate


def _other_type(found):
    return "string" if found[0] == "number" else "number"


private_breakage = _replacing(r"(?<=  )return (?=[\w(])", lambda _: "return absent, ")
private_harmless = _replacing(r"(?<=  )return (?=[\w(])", lambda _: "/* reviewed */ return ")
added_parameter = _replacing(
    r"^export (?:default )?(?:function [\w$]+|const [\w$]+ = )(?:<[^()\n]*>)?\(",
    lambda found: f"{found[0]}added: symbol, ",
)
changed_type = _replacing(rf"(?<=: ){_PRIMITIVE}", _other_type)
changed_alias = _replacing(
    r"^(?:export )?type [\w$]+(?:<[^=\n]*>)? = (?=[\w\"\[{])", lambda f: f"{f[0]}null | "
)
added_member = _replacing(r"^(?:export )?interface [^{]*\{\n", lambda found: f"{found[0]}  added: symbol;\n")
renamed_member = _replacing(
    r"^  (?:readonly |private )?[a-z_]\w*(?=\??: [^\n]*[^,{(]$)", lambda f: f"{f[0]}2"
)
inferred_type = _replacing(
    r"^(?:export const [\w$]+ = (?=[\w\[{])|export function [^\n]*\) \{\n  return )",
    lambda found: f"{found[0]}Math.random() > 1 ? null : ",
)
renamed_export = _replacing(_EXPORT, lambda found: f"{found[0]}Renamed")
removed_export = _replacing(_EXPORT, lambda found: found[0].removeprefix("export "))
removed_reexport = _replacing(r"^export (?:type )?[*{][^\n]* from [^\n]*\n", lambda _: "")
removed_import = _replacing(r"^import [^\n]* from [^\n]*\n", lambda _: "")


def shifted_lines(chance, files):
    name = chance.choice(sources(files))
    return {name: f"// A note.\n\n{files[name]}"}


def deleted_file(chance, files):
    return {chance.choice(sources(files)): None}


def moved_file(chance, files):
    name = chance.choice(sources(files))
    folder, base = posixpath.split(name)
    return {name: None, posixpath.join(folder, chance.choice(["moved-", "moved/"]) + base): files[name]}


def created_file(chance, files):
    """One that misuses a neighbour, or that shadows a folder's index."""
    folder, base = posixpath.split(chance.choice(sources(files)))
    text = f'import * as all from "./{base[:-3]}";\nexport const wrong: number = all;\n'
    if base == "index.ts" and not folder.endswith("src"):
        return {f"{folder}.ts": "export const shadow = 1;\n"}
    return {f"{folder}/created{chance.randrange(1000)}.ts": text}


def changed_global(chance, files):
    folder = posixpath.dirname(chance.choice(sources(files)))
    declaration = chance.choice(
        [
            "interface ErrorConstructor { stackTraceLimit: string }",
            "interface Array<T> { join(separator: string): T }",
            "interface Promise<T> { added: T }",
            "interface Math { random(): string; max(a: number, b: number): string }",
            "interface String { trim(): number }",
        ]
    )
    name, text = chance.choice(
        [
            ("global.d.ts", declaration),
            ("script.ts", declaration),
            ("augment.ts", f"export {{}};\ndeclare global {{ {declaration} }}"),
        ]
    )
    return {f"{folder}/{name}": f"{text}\n"}


def changed_configuration(chance, files):
    own = [name for name in files if name.startswith("packages") and name.endswith(".json")]
    name = chance.choice([*own, "tsconfig.base.json"] if own else ["tsconfig.json"])
    config = json.loads(files[name])
    if name.endswith("package.json"):
        config["exports"] = {"./*": "./dist/*.js"}
    else:
        options = config.setdefault("compilerOptions", {})
        option = chance.choice(_OPTIONS)
        options[option] = not options.get(option)
    return {name: json.dumps(config, indent=2)}


_EXPORTED = [added_parameter, changed_type, changed_alias, added_member, renamed_member, inferred_type]
_EXPORTED += [renamed_export, removed_export]


def exported_change(chance, files):
    """Some kinds find nothing to change in some projects."""
    return chance.choice(_EXPORTED)(chance, files) or exported_change(chance, files)


def two_files(chance, files):
    first = exported_change(chance, files)
    return first | exported_change(chance, {name: files[name] for name in files if name not in first})


KINDS = {
    "private breakage": private_breakage,
    "harmless edit": private_harmless,
    "shifted lines": shifted_lines,
    "added parameter": added_parameter,
    "changed type": changed_type,
    "changed alias": changed_alias,
    "added member": added_member,
    "renamed member": renamed_member,
    "inferred type": inferred_type,
    "renamed export": renamed_export,
    "removed export": removed_export,
    "removed re-export": removed_reexport,
    "removed import": removed_import,
    "deleted file": deleted_file,
    "moved file": moved_file,
    "created file": created_file,
    "global": changed_global,
    "configuration": changed_configuration,
    "two files": two_files,
}
