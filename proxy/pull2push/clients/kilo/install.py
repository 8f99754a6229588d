from pull2push.clients.kilo.events import ADAPTER
from pull2push.clients.opencode.install import Opencode


class Kilo(Opencode):
    program, title = ADAPTER.name, "Kilo"
    default_folder, usual_folder = ADAPTER.home, ADAPTER.usual_home


INSTALLER = Kilo
