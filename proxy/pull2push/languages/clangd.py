"""clangd and the headers that a file includes."""

from pull2push.backend.dialect import Dialect


class Clangd(Dialect):
    @property
    def reads_disk(self) -> bool:
        return "--use-dirty-headers" not in self.backend.command

    def disk_changed(self) -> None:
        # It ignores watched files, but looks at every open file's headers again after any save.
        if document := next(iter(self.backend.documents.values()), None):
            self.backend.notify_if_running(document.did_save(None))
