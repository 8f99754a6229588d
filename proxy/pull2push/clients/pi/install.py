from pathlib import Path

from pull2push.clients.pi.events import ADAPTER
from pull2push.install.script import ScriptInstaller


class Pi(ScriptInstaller):
    program = title = ADAPTER.name
    adapter = ADAPTER
    body, target = Path(__file__).with_name("extension.js"), "extensions/pull2push.js"
    command_tools = ADAPTER.tools.others


INSTALLER = Pi
