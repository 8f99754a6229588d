"""Whether each agent program will start this pull2push, and hear from it."""

import os
from collections.abc import Iterator

from pull2push import clients
from pull2push.home import UserError
from pull2push.hub import unrecognised
from pull2push.install import homes, record
from pull2push.install.result import Result, edit, fail, word


def examine(project: str) -> Iterator[Result]:
    try:
        made = record.load()
    except UserError as error:
        yield fail("setup", error, edit(record.path()))
        made = record.Record()
    kinds = clients.installers()
    installers = homes.choose(kinds, os.environ, made, every=True)
    if absent := [name for name in kinds if all(each.program != name for each in installers)]:
        text = f"Not on PATH: {', '.join(absent)}. Once one is, `pull2push setup` adds hooks and tools."
        yield Result("note", "agents", text)
    for installer in installers:
        try:
            yield from installer.examine(project, made.homes.get(str(installer.folder)))
        except UserError as error:
            yield fail(installer.title, error, f"{installer.program} update")
    if cause := unrecognised.recent():
        mend = f"upgrade pull2push or take it off that event, then delete {word(unrecognised.path())}"
        yield fail("hook event", cause, mend)
