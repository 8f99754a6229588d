from pull2push.clients.kilo.events import ADAPTER
from pull2push.clients.opencode.install import Opencode


class Kilo(Opencode):
    program, title = ADAPTER.name, "Kilo"
    adapter = ADAPTER


INSTALLER = Kilo
