"""Next.js lists its routes in generated files, which `next build` writes anew before it checks types."""

import os
from dataclasses import dataclass

from pull2push.frameworks.framework import Wrapped
from pull2push.impact.checker import Run, Verdict
from pull2push.wire.messages import Json

_GENERATED = f"{os.sep}.next{os.sep}"
_NO_SUCH_MODULE = 2307


@dataclass(frozen=True)
class NextTsc(Wrapped):
    """Leaves out one that imports a route that is gone. `next typegen` would also edit tsconfig.json."""

    async def run(self, run: Run) -> Verdict:
        verdict = await self.inner.run(run)
        for path, items in list(verdict.diagnostics.items()):
            if _GENERATED in path and any(item["code"] == _NO_SUCH_MODULE for item in items):
                del verdict.diagnostics[path]
        return verdict

    def admits(self, path: str, item: Json) -> bool:
        return _GENERATED not in path and self.inner.admits(path, item)
