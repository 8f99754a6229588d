"""Roslyn loads only the solution or projects that it is told to, and reports nothing until it has."""

import glob
import os

from pull2push.backend.dialect import Dialect
from pull2push.backend.server_process import ServerProcess
from pull2push.languages.support import Support
from pull2push.wire import messages
from pull2push.wire.messages import Message
from pull2push.wire.uris import to_uri


class _Dialect(Dialect):
    def begin(self, process: ServerProcess, root: str, *, for_editor: bool) -> None:
        solutions, projects = _find(root, "*.sln", "*.slnx"), _find(root, "*.csproj")
        # An editor's root need not hold a marker. Deeper folders are not searched, as that blocks.
        projects = projects or _find(root, "*/*.csproj", "*/*/*.csproj")
        if "--autoLoadProjects" in process.command:
            pass
        elif solutions:
            process.link.notify(messages.call("solution/open", {"solution": solutions[0]}))
        elif projects:
            process.link.notify(messages.call("project/open", {"projects": projects}))
        process.loading = bool(solutions or projects)
        if not process.loading:
            process.fault = f"there is no solution or project file in {root}"

    def hear(self, process: ServerProcess, message: Message) -> None:
        if message.method == "workspace/projectInitializationComplete":
            if not process.loading:  # it was told of projects that `begin` did not find
                process.fault = None
            process.loading = False
        elif message.method == "window/_roslyn_showToast" and message.params(dict).get("messageType") == 1:
            # Only this tells of a project that failed to load. Its files then have no diagnostics.
            said = message.params(dict).get("message")
            process.fault = f"{said} Mend that, and run `pull2push stop`."


def _find(root: str, *patterns: str) -> list[str]:
    names = (name for pattern in patterns for name in sorted(glob.glob(pattern, root_dir=root)))
    return [to_uri(os.path.join(root, name)) for name in names]


SUPPORT = Support(_Dialect())
