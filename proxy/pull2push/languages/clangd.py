"""clangd and the headers that a file includes."""

import os
from collections.abc import Mapping

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.core.documents import Document
from pull2push.languages.support import Support


class _Dialect(Dialect):
    def ignores_open_imports(self, process: ServerProcess) -> bool:
        return "--use-dirty-headers" not in process.command

    def changed_names(self, path: str, earlier: str | None, text: str | None) -> set[str] | None:
        return {os.path.basename(path)}  # also of a .c file, as tests include those

    def disk_changed(self, process: ServerProcess, documents: Mapping[str, Document]) -> None:
        # It ignores watched files, but looks at every open file's headers again after any save.
        if document := next(iter(documents.values()), None):
            process.link.notify(document.did_save(None))


SUPPORT = Support(_Dialect())
