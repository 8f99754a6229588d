"""The result of `check` for other programs to read."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

from pull2push import __version__
from pull2push.wire.messages import Json

_GITHUB_DATA = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_GITHUB_PROPERTY = {**_GITHUB_DATA, ":": "%3A", ",": "%2C"}
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_ROOT = "SRCROOT"


def _json(result: Json) -> str:
    return json.dumps(result, indent=2) + "\n"


def _github(result: Json) -> str:
    """Workflow commands, which GitHub Actions shows as annotations."""
    lines = [
        _command(
            _level(item, mild="notice"),
            item["message"],
            file=path,
            line=item["line"],
            col=item["column"],
            title=item["code"] or "pull2push",
        )
        for path, item in _diagnostics(result)
    ]
    lines += [_command("error", f"could not check: {each}", title="pull2push") for each in result["failures"]]
    lines += [_command("notice", each, title="pull2push") for each in result["notes"]]
    return "".join(lines)


def _command(name: str, message: str, **properties: object) -> str:
    escaped = (
        f"{key}={str(value).translate(str.maketrans(_GITHUB_PROPERTY))}" for key, value in properties.items()
    )
    return f"::{name} {','.join(escaped)}::{message.translate(str.maketrans(_GITHUB_DATA))}\n"


def _sarif(result: Json) -> str:
    results = [_sarif_result(path, item) for path, item in _diagnostics(result)]
    rules = [{"id": code} for code in sorted({each["ruleId"] for each in results})]
    notifications = [
        *({"level": "error", "message": _sarif_message(each)} for each in result["failures"]),
        *({"level": "note", "message": _sarif_message(each)} for each in result["notes"]),
    ]
    run = {
        "tool": {"driver": {"name": "pull2push", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": not result["failures"], "toolExecutionNotifications": notifications}
        ],
        "originalUriBaseIds": {_SARIF_ROOT: {"uri": Path(result["root"]).as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return _json({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def _sarif_result(path: str, item: Json) -> Json:
    relative = {"uri": quote(os.fsencode(path)), "uriBaseId": _SARIF_ROOT}
    location = {
        "artifactLocation": {"uri": Path(path).as_uri()} if os.path.isabs(path) else relative,
        "region": {"startLine": max(1, item["line"]), "startColumn": max(1, item["column"])},
    }
    return {
        "ruleId": item["code"] or "diagnostic",
        "level": _level(item, mild="note"),
        "message": _sarif_message(item["message"]),
        "locations": [{"physicalLocation": location}],
    }


def _sarif_message(text: str) -> Json:
    """Single braces would be placeholders, and `[text](target)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "\\](")}


def _level(item: Json, mild: str) -> str:
    return item["severity"] if item["severity"] in ("error", "warning") else mild


def _diagnostics(result: Json) -> Iterator[tuple[str, Json]]:
    return ((file["path"], item) for file in result["files"] for item in file["diagnostics"])


# Each also holds the failures and notes.
FORMATS: dict[str, Callable[[Json], str]] = {"json": _json, "github": _github, "sarif": _sarif}
