"""Letting TypeScript 7 stand in for 4.9 to 6: the old version's options, and where the two agree."""

import json
import os
from collections.abc import Iterable, Mapping

from pull2push.languages.typescript import compiler
from pull2push.languages.typescript.tsconfig import Tsconfig
from pull2push.transport.link import Link
from pull2push.wire import messages
from pull2push.wire.messages import Json
from pull2push.wire.uris import to_uri

# The errors that every version gives at the same place, if at times under a sibling's number. One that is
# not listed waits for the project's own compiler.
SYNTAX = {1002, 1003, 1005, 1109, 1110, 1127, 1128, 1134, 1136, 1160, 1161, 1434, 17002, 17008}
_NAMES = {1192, 2300, 2304, 2305, 2306, 2307, 2440, 2451, 2459, 2460, 2503, 2552, 2613, 2614, 2694, 2724}
_MEMBERS = {2339, 2341, 2353, 2445, 2515, 2540, 2551, 2561, 2564, 2588, 2654, 2739, 2740, 2741}
_TYPES = {2314, 2315, 2322, 2344, 2355, 2362, 2363, 2365, 2366, 2367, 2416, 2420, 2430, 2678, 2749, 2820}
_CALLS = {1308, 2345, 2383, 2389, 2391, 2393, 2394, 2554, 2555, 2693, 2695, 2722, 2769}
_STRICTNESS = {2531, 2532, 6133, 6192, 6198, 7006, 7031, 7053, 18046, 18047, 18048}
_AGREED = SYNTAX | _NAMES | _MEMBERS | _TYPES | _CALLS | _STRICTNESS
# Without `esModuleInterop`, which TypeScript 7 always has, `import * as name` can be called.
_NOT_CALLABLE = {2349, 2351}
# Options that turned checks off, which TypeScript 7 cannot.
_LENIENT = ("suppressImplicitAnyIndexErrors", "suppressExcessPropertyErrors", "noStrictGenericChecks")
# Library types that became stricter in 5.7 to 5.9.
_BUFFERS = ("ArrayBufferLike", "SharedArrayBuffer")
_BEFORE_ES2015 = ("es3", "es5")


def _number(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def is_older(version: str | None) -> bool:
    return version is not None and (1,) <= _number(version) < (7,)


def admits(version: str, options: Mapping[str, object], item: Json) -> bool:
    """Whether an older version would give TypeScript 7's diagnostic for a `.ts` file, under these options."""
    number, code = _number(version), item.get("code")
    if code not in _AGREED:
        return code in _NOT_CALLABLE and options.get("esModuleInterop") is True
    is_lenient = any(map(options.get, _LENIENT)) or options.get("keyofStringsOnly")
    names_buffer = number < (5, 9) and any(name in item["message"] for name in _BUFFERS)
    return code in SYNTAX | _NAMES or not (is_lenient or names_buffer)


def _translated(number: tuple[int, ...], config: Tsconfig) -> Json:
    """What to lay over a project's `compilerOptions`, so that they mean the same to TypeScript 7."""
    options = {name: value for name, value in config.options.items() if value is not None}
    target, module, resolution = (
        str(options.get(n, "")).lower() for n in ("target", "module", "moduleResolution")
    )
    result: Json = {"outFile": None}
    if number < (6,):
        defaults = {"strict": False, "types": ["*"], "noUncheckedSideEffectImports": False}
        result |= {name: value for name, value in defaults.items() if name not in options}
        if number < (5, 6):
            result["strictBuiltinIteratorReturn"] = False
        if not module.startswith("node"):
            target = target or "es5"
            resolution = resolution or ("bundler" if module == "preserve" else "node")
        if not module:
            result["module"] = "commonjs" if target in _BEFORE_ES2015 else "es2015"
    if target in _BEFORE_ES2015:
        result |= {"target": "es2015", "lib": options.get("lib", ["es5", "dom", "scripthost"])}
    if module in ("amd", "umd", "system", "none"):
        result["module"] = "commonjs"
    if resolution in ("classic", "node", "node10"):
        result["moduleResolution"] = "bundler"
        result |= dict.fromkeys(("resolvePackageJsonExports", "resolvePackageJsonImports"), False)
    if base := config.option_path("baseUrl"):
        own = options.get("paths")
        paths = {"*": ["*"]} | (own if isinstance(own, dict) else {})
        result["baseUrl"], result["paths"] = None, {name: _from(base, each) for name, each in paths.items()}
    return result


def _from(base: str, places: object) -> list[str]:
    names = map(str, places if isinstance(places, list) else ())
    return [name if name.startswith("${") else os.path.join(base, name) for name in names]


def overlays(configs: Iterable[Tsconfig]) -> dict[str, str]:
    """The text that TypeScript 7 should read for each of these that has an older compiler. Blocks."""
    texts = {}
    for config in configs:
        if (version := compiler.wanted(config.folder)) and is_older(version):
            own = config.own.get("compilerOptions")
            options = (own if isinstance(own, dict) else {}) | _translated(_number(version), config)
            texts[config.path] = json.dumps(config.own | {"compilerOptions": options})
    return texts


def show(lsp: Link, shown: Mapping[str, str], texts: Mapping[str, str]) -> None:
    """The server reads an open `tsconfig.json` in place of the file, so nothing need be written."""
    for path in (path for path in shown.keys() | texts.keys() if shown.get(path) != texts.get(path)):
        document: Json = {"uri": to_uri(path)}
        if path in shown:
            lsp.notify(messages.call("textDocument/didClose", {"textDocument": document}))
        if path in texts:
            document |= {"languageId": "json", "version": 1, "text": texts[path]}
            lsp.notify(messages.call("textDocument/didOpen", {"textDocument": document}))
