"""For each real server, the time from an edit to its diagnostics: directly, and through `pull2push lsp`."""

import contextlib
import shutil

import pytest

from pull2push.config.presets import PRESETS
from pull2push.core.settings import section
from tests.bench.rows import Row, medians, project, timed
from tests.support import samples
from tests.support.peer import Refusal
from tests.support.samples import SAMPLES
from tests.support.scripted import PULL
from tests.support.world import Lsp

ROUNDS = 30
PUSHED = ("typescript-language-server", "gopls", "clangd")
PUSH_ONLY = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}
PULLING = {"textDocument": {"diagnostic": {"dynamicRegistration": True}}}


def bare(world, name):
    """A client of the server itself, with the preset's settings."""
    preset = PRESETS[name]
    program = shutil.which(preset.command[0], path=world.home.env["PATH"])
    client = Lsp(world, [program, *preset.command[1:]], world.home.env)
    world.clients.append(client)
    asks = ("client/registerCapability", "client/unregisterCapability", "workspace/diagnostic/refresh")
    client.handlers |= dict.fromkeys(asks, lambda *_: None)
    client.handlers["workspace/configuration"] = lambda _, params: [
        section(preset.settings, item.get("section")) for item in params["items"]
    ]
    capabilities = (PUSH_ONLY if name in PUSHED else PULLING) | {"workspace": {"configuration": True}}
    options = preset.initialization_options
    return client.initialize(capabilities, rootPath=str(world.root), initializationOptions=options)


def editing(client, sample, pulls):
    """Opens the file, and returns the timing of an edit that moves its old error down to a given line."""
    uri = client.uri(sample.file)

    def lines(items):
        return [item["range"]["start"]["line"] for item in items if item.get("severity", 1) <= 2]

    def wait(wanted):
        while pulls:
            with contextlib.suppress(Refusal):  # it is loading
                if found := wanted(lines(client.call(PULL, {"textDocument": {"uri": uri}})["items"])):
                    return found
        return client.until(lambda: wanted(lines(client.view.get(uri, ()))))

    client.open(sample.file, language=sample.language)
    first = wait(lambda found: found)[0]

    def edit(shift):
        client.change(sample.file, "\n" * shift + sample.text)
        wait(lambda found: first + shift in found)

    return lambda shift: timed(edit, shift)


def pair(name):
    with project() as world:
        sample = samples.install(world, name)
        own = editing(bare(world, name), sample, pulls=name not in PUSHED)
        proxy = world.spawn("--editor", "--server", name).initialize(PUSH_ONLY, rootPath=str(world.root))
        through = editing(proxy, sample, pulls=False)
        medians(range(1, 4), own=own, through=through)  # to warm both up
        rounds = ROUNDS // 3 if name == "typescript-language-server" else ROUNDS
        return medians(range(4, 4 + rounds), own=own, through=through)


def pairs():
    for name in SAMPLES:
        with contextlib.suppress(pytest.skip.Exception):  # a large server that is not installed
            yield name, pair(name)


def rows():
    for name, both in pairs():
        own, through = both["own"], both["through"]
        yield Row(f"edit to diagnostics, {name}", through, "ms", own, "its own", own + 2, "+ 2 ms")
