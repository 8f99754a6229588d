"""In 1C every module's file has one of a few names. Others call it by the name of its object's folder."""

from pathlib import PurePath

from pull2push.backend.dialect import Dialect
from pull2push.languages.support import Support


class _Dialect(Dialect):
    def changed_names(self, path: str, earlier: str | None, text: str | None) -> set[str] | None:
        file = PurePath(path)
        # The Designer puts it in NAME/Ext/, and EDT in NAME/.
        folder = file.parent.parent if file.parent.name == "Ext" else file.parent
        return {folder.name} if file.name.endswith("Module.bsl") else None


SUPPORT = Support(_Dialect())
