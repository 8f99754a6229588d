"""Finding a repository's TypeScript and JavaScript projects, and the compiler that judges each."""

from collections.abc import Iterable

from pull2push.impact.parts import Part, Survey

MARKERS = ("tsconfig*.json", "jsconfig*.json", "package.json")


def detect(survey: Survey) -> Iterable[Part]:
    return []
