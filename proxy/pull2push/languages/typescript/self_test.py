"""Whether a compiler's API still speaks as the quick pass expects, tried on a project in memory."""

import json
import os

from pull2push.languages.typescript import diagnostics
from pull2push.languages.typescript.api import Api, Taken
from pull2push.languages.typescript.snapshot import Snapshot, declarations

_TEXTS = {
    "tsconfig.json": json.dumps({"compilerOptions": {"noLib": True, "types": []}, "files": ["user.ts"]}),
    "used.ts": "export const one = 1;",
    "user.ts": 'import { one } from "./used";\nexport const text: string = one;',
}
_WRONG = {"line": 1, "character": 13}


async def passes(api: Api) -> bool:
    """May also raise what any call does."""
    folder = os.path.abspath(os.path.join(os.sep, "pull2push-self-test"))
    config, used, user = paths = [os.path.join(folder, name) for name in _TEXTS]
    layer = {"kind": "layer", "files": dict(zip(paths, _TEXTS.values(), strict=True))}
    taken = await api.send("createSnapshot", {"fileSystem": layer, "openProjects": [config]}).result(Taken)
    snapshot = await Snapshot.of(api, taken, None)
    try:
        calls = diagnostics.requests(snapshot.address(config), {}, [user], hints=False)
        found = (await diagnostics.by_file(api.batch(calls), calls, [user]))[user]
        return (
            [(item["code"], item["range"]["start"]) for item, _ in found] == [(2322, _WRONG)]
            and await snapshot.resolve([(user, "./used")]) == {(user, "./used"): used}
            and "const one = 1" in (await declarations(snapshot.emit([used])))[used]
        )
    finally:
        snapshot.release()
