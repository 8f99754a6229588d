from pull2push.clients.opencode.events import Opencode


class Kilo(Opencode):
    name, usual_home = "kilo", ".config/kilo"


ADAPTER = Kilo()
