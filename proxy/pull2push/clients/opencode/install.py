from pathlib import Path

from pull2push.clients.opencode.events import ADAPTER
from pull2push.install.script import ScriptInstaller


class Opencode(ScriptInstaller):
    program = title = ADAPTER.name
    adapter = ADAPTER
    body, target = Path(__file__).with_name("plugin.js"), "plugins/pull2push.js"
    command_tools = ADAPTER.tools.others


INSTALLER = Opencode
