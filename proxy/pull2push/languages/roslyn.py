"""Roslyn loads only the solution or projects that it is told to, and reports nothing until it has."""

import glob
import os

from pull2push.backend.dialect import Dialect
from pull2push.wire import messages
from pull2push.wire.messages import Message
from pull2push.wire.uris import to_uri


class Roslyn(Dialect):
    def begin(self) -> None:
        root = self.backend.launch.root
        solutions, projects = _find(root, "*.sln", "*.slnx"), _find(root, "*.csproj")
        # An editor's root need not hold a marker. Deeper folders are not searched, as that blocks.
        projects = projects or _find(root, "*/*.csproj", "*/*/*.csproj")
        if "--autoLoadProjects" in self.backend.command:
            pass
        elif solutions:
            self.backend.notify_if_running(messages.call("solution/open", {"solution": solutions[0]}))
        elif projects:
            self.backend.notify_if_running(messages.call("project/open", {"projects": projects}))
        self.loading = bool(solutions or projects)
        if not self.loading:
            self.fault = f"there is no solution or project file in {root}"

    def hear(self, message: Message) -> None:
        if message.method == "workspace/projectInitializationComplete":
            self.fault = None
            self._set_loading(False)


def _find(root: str, *patterns: str) -> list[str]:
    names = (name for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=root)))
    return [to_uri(os.path.join(root, name)) for name in names]
