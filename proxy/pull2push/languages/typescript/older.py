"""Letting TypeScript 7 stand in for 4.9 to 6: the old version's options, and where the two agree."""

import json
import os
from collections.abc import Iterable, Mapping

from pull2push.disk import files
from pull2push.languages.typescript import compiler
from pull2push.languages.typescript.api import Api, Parsed
from pull2push.wire import messages
from pull2push.wire.messages import Json
from pull2push.wire.uris import to_uri

# The API's numbers for the values of `target`, `module` and `moduleResolution`.
_ES2015 = 2
_COMMONJS, _SYSTEM, _NODE16, _NODENEXT, _PRESERVE = 1, 4, 100, 199, 200
_CLASSIC, _NODE10 = 1, 2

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


def _number(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def is_older(version: str | None) -> bool:
    return version is not None and (1,) <= _number(version) < (7,)


def admits(version: str, options: Mapping[str, object], item: Json) -> bool:
    """Whether this version would give TypeScript 7's diagnostic for a `.ts` file, under these options."""
    if not is_older(version):
        return True
    number, code = _number(version), item.get("code")
    if code not in _AGREED:
        return code in _NOT_CALLABLE and options.get("esModuleInterop") is True
    is_lenient = any(map(options.get, _LENIENT)) or options.get("keyofStringsOnly")
    names_buffer = number < (5, 9) and any(name in item["message"] for name in _BUFFERS)
    return code in SYNTAX | _NAMES or not (is_lenient or names_buffer)


def translated(version: str, options: Json) -> Json:
    """What to lay over a project's `compilerOptions`, given the API's reading of them."""
    result: Json = {"outFile": None}
    target, module, resolution = map(options.get, ("target", "module", "moduleResolution"))
    if _number(version) < (6,):
        defaults = {"strict": False, "types": ["*"], "noUncheckedSideEffectImports": False}
        result |= {name: value for name, value in defaults.items() if name not in options}
        if _number(version) < (5, 6):
            result["strictBuiltinIteratorReturn"] = False
        is_node = module is not None and _NODE16 <= module <= _NODENEXT
        if target is None and not is_node:
            target = _ES2015 - 1
        if module is None:
            result["module"] = "commonjs" if target is not None and target < _ES2015 else "es2015"
        if resolution is None and not is_node and module != _PRESERVE:
            resolution = _NODE10
    if target is not None and target < _ES2015:
        result |= {"target": "es2015"} | ({} if "lib" in options else {"lib": ["es5", "dom", "scripthost"]})
    if module is not None and _COMMONJS < module <= _SYSTEM:
        result["module"] = "commonjs"
    if resolution in (_CLASSIC, _NODE10):
        result["moduleResolution"] = "bundler"
        result |= dict.fromkeys(("resolvePackageJsonExports", "resolvePackageJsonImports"), False)
    if base := options.get("baseUrl"):
        paths = {"*": ["*"]} | options.get("paths", {})
        absolute = {name: [os.path.join(base, each) for each in places] for name, places in paths.items()}
        result |= {"baseUrl": None, "paths": absolute}
    return result


class Overlays:
    """The server reads an open `tsconfig.json` in place of the file, so nothing is written."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._texts: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._texts)

    async def update(self, configs: Iterable[str]) -> None:
        texts, left = dict[str, str](), sorted(configs)
        for config in left:
            version = compiler.wanted(os.path.dirname(config))
            if version and is_older(version) and files.read(config) is not None:
                # This call reads the disk, whatever is open.
                parsed: Parsed = await self._api.send("parseConfigFile", {"file": config}).result(Parsed)
                raw = json.loads(bytes(parsed.raw)) or {}
                own = raw.get("compilerOptions")
                options = (own if isinstance(own, dict) else {}) | translated(version, parsed.options)
                texts[config] = json.dumps(raw | {"compilerOptions": options})
                left += sorted(parsed.references().difference(left))
        for config in self._texts.keys() | texts.keys():
            if self._texts.get(config) != texts.get(config):
                self._replace(config, texts.get(config))
        self._texts = texts

    def _replace(self, config: str, text: str | None) -> None:
        lsp, document = self._api.lsp, {"uri": to_uri(config)}
        if config in self._texts:
            lsp.notify(messages.call("textDocument/didClose", {"textDocument": document}))
        if text is not None:
            opened = document | {"languageId": "json", "version": 1, "text": text}
            lsp.notify(messages.call("textDocument/didOpen", {"textDocument": opened}))
