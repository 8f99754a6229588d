from pathlib import Path

from pull2push.clients.pi.events import ADAPTER
from pull2push.install.extension import ExtensionInstaller


class Pi(ExtensionInstaller):
    program = title = ADAPTER.name
    adapter = ADAPTER

    def files(self, command: list[str]) -> dict[str, bytes]:
        body = Path(__file__).with_name("extension.js")
        return {"extensions/pull2push.js": self.script(command, body, commandTools=ADAPTER.tools.others)}


INSTALLER = Pi
