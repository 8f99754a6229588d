"""Installing into a program that has no command hooks: a JavaScript module passes its events on."""

import json
from pathlib import Path
from typing import ClassVar

from pull2push.install.extension import ExtensionInstaller
from pull2push.install.installer import ANSWER_SECONDS

_SHARED = Path(__file__).with_name("ask.js")


class ScriptInstaller(ExtensionInstaller):
    # The program's own part of the module, and the name of the whole below its folder.
    body: ClassVar[Path]
    target: ClassVar[str]
    # A pattern for the tools whose start is passed on.
    command_tools: ClassVar[str]

    def files(self, command: list[str]) -> dict[str, bytes]:
        setup = {
            "hook": self.hook_words(command),
            "mcp": self.mcp_server(command),
            "commandTools": self.command_tools,
            "timeout": ANSWER_SECONDS * 1000,
        }
        values = f"const SETUP = {json.dumps(setup, indent=2)};\n".encode()
        return {self.target: b"\n".join([_SHARED.read_bytes(), values, self.body.read_bytes()])}
