"""The real Claude Code, from npm, against a scripted model. A step is one reply of the model."""

import json
import uuid
from contextlib import contextmanager

from tests.support import clients, npm
from tests.support.terminal import terminal

VERSION = "2.1.358"
END = None  # The step that ends a turn: a delegated agent's, or the main agent's.
_MCP = "mcp__plugin_pull2push_pull2push"


def executable():
    prefix = npm.install("claude", f"@anthropic-ai/claude-code@{VERSION}")
    return npm.native(prefix, "@anthropic-ai/claude-code-*/claude")


def call(tool, **arguments):
    """A step of one call. Add steps with `+` to make their calls in one batch."""
    return [(tool, arguments)]


def read(path):
    return call("Read", file_path=str(path))


def edit(path, old, new):
    return call("Edit", file_path=str(path), old_string=old, new_string=new)


def write(path, text):
    return call("Write", file_path=str(path), content=text)


def shell(command):
    return call("Bash", command=command)


def lsp(operation, path, line, character):
    return call("LSP", operation=operation, filePath=str(path), line=line, character=character)


def mcp(tool, **arguments):
    return call(f"{_MCP}__{tool}", **arguments)


def delegate():
    """The steps after this one, up to an END, are a delegated agent's."""
    task = {"description": "task", "prompt": "task", "subagent_type": "general-purpose"}
    return call("Agent", **task, run_in_background=False)


def run(home, project, steps, *, plugin=None, env=None, options=()):
    """Play the steps in one session. After the last, the model ends its turn whenever it is asked."""
    requests = []
    with _model(steps, requests) as variables:
        command = [executable(), "-p", "go", *_options(plugin), *options]
        home.run(*command, cwd=project, env=(env or {}) | variables)
    return clients.Seen(map(news, requests[1:]), requests)


@contextmanager
def interactive(home, project, steps, *, plugin=None):
    """Yields the screen of a person who has started Claude Code and trusted the project, and the requests."""
    requests = []
    settled = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": ["dummy"]},
    }
    (home.claude / ".claude.json").write_text(json.dumps(settled))
    with (
        _model(steps, requests) as variables,
        terminal([executable(), *_options(plugin)], project, home.env | variables) as screen,
    ):
        screen.shows("Trust this folder?")
        screen.press_until("End", "\u276f Yes")
        screen.press_until("Enter", "accept edits on")
        yield screen, requests


def _options(plugin):
    allowed = ["--permission-mode", "acceptEdits", "--allowedTools", f"Agent,Bash,Edit,LSP,Read,Write,{_MCP}"]
    return [*allowed, *(["--plugin-dir", plugin] if plugin else [])]


@contextmanager
def _model(steps, requests):
    steps = iter(steps)

    def answer(request):
        # Requests for titles and summaries offer no Edit tool, and take no step.
        if not any(tool["name"] == "Edit" for tool in request.get("tools", [])):
            return _events(request, END)
        requests.append(request)
        return _events(request, clients.next_step(steps))

    with clients.model(answer) as url:
        yield {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}


def news(request):
    news = []
    for message in request["messages"]:
        news = [] if message["role"] == "assistant" else [*news, message]
    return clients.text_of(news)


def _events(request, step):
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for name, arguments in step or []
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "done"})]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    events = [{"type": "message_start", "message": message | {"model": request["model"], "usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if step else "end_turn"}
    return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
