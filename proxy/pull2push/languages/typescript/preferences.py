"""TypeScript 7 forgets its `userPreferences` on each configuration reply, so they are repeated there."""

from typing import Any

from pull2push.config.server import Server
from pull2push.core.settings import merged, section
from pull2push.wire.messages import Json


def as_settings(server: Server, client_options: Any) -> Json:
    if not server.is_typescript:
        return {}
    preferences: Json = {}
    for options in (server.initialization_options, client_options):
        preferences = merged(preferences, section(options, "userPreferences"))
    # Every other section overrides this one, so the user's own settings win.
    return {"javascript": {"unstable": preferences}}
