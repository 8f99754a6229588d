"""Next.js lists its routes in generated files, which `next build` writes anew before it checks types."""

import os
from dataclasses import dataclass

from pull2push.impact.checker import Run, Verdict
from pull2push.languages.web.framework import Wrapped
from pull2push.wire.messages import Json

_NO_SUCH_MODULE = 2307


@dataclass(frozen=True)
class NextTsc(Wrapped):
    """Leaves out their imports of routes that are gone. `next typegen` would also edit tsconfig.json."""

    async def run(self, run: Run) -> Verdict:
        verdict = await self.inner.run(run)
        for path, items in list(verdict.diagnostics.items()):
            items[:] = [item for item in items if not _is_outdated(path, item)]
            if not items:
                del verdict.diagnostics[path]
        return verdict

    def admits(self, path: str, item: Json) -> bool:
        return self.inner.admits(path, item) and not _is_outdated(path, item)


def _is_outdated(path: str, item: Json) -> bool:
    return item.get("code") == _NO_SUCH_MODULE and f"{os.sep}.next{os.sep}" in path
