from pathlib import Path

from pull2push.clients.opencode.events import ADAPTER
from pull2push.install.extension import ExtensionInstaller


class Opencode(ExtensionInstaller):
    program = title = ADAPTER.name
    adapter = ADAPTER

    def files(self, command: list[str]) -> dict[str, bytes]:
        body = Path(__file__).with_name("plugin.js")
        return {"plugins/pull2push.js": self.script(command, body, commandTools=ADAPTER.tools.others)}


INSTALLER = Opencode
