"""Blinds the quick pass of a hub that starts with this folder on its PYTHONPATH, as BLIND says."""

import os
import random
import sys
from importlib.machinery import PathFinder


def no_events(module):
    """As on a network mount: the watches are granted, and nothing ever comes."""
    module.parse_events = lambda data: []


def no_imports(module):
    module.taken = lambda path, text: {}


def nonsense(module):
    """Once it has passed its self-test, it loses errors, moves them, and now and then makes no sense."""
    results, chance = module.Call.results, random.Random(1)

    def garbled(result):
        if chance.random() < 0.03:
            return 1
        if isinstance(result, list):
            at = {"line": chance.randrange(5), "character": 0}
            wrong = {"code": 2322, "text": "Nonsense.", "startPosition": at, "endPosition": at}
            return chance.choice([[], [each | wrong for each in result]])
        return {"resolvedFileName": "nowhere", "outputFiles": []}

    async def answers(self):
        true = await results(self)
        return true if sys._getframe(2).f_code.co_name == "passes" else list(map(garbled, true))

    module.Call.results = answers


BLINDS = {
    "events": ("inotify_simple", no_events),
    "imports": ("pull2push.languages.typescript.imports", no_imports),
    "api": ("pull2push.languages.typescript.api", nonsense),
}


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        wanted, blind = BLINDS[os.environ["BLIND"]]
        if name != wanted:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), blind(module))
        return spec


sys.meta_path.insert(0, Finder)
