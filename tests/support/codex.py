"""The real Codex, from npm, against a scripted model. A step is one reply of the model."""

import json
import threading
import uuid

import tomlkit

from pull2push.clients.codex.install import Codex
from tests.support import clients, npm

VERSION = "0.177.4"
END = None  # The step that ends a turn: a delegated agent's, or the main agent's.
# The model decides how tools are called: directly, or from a script that it writes.
MODES = {"direct": "gpt-5.5", "script": "gpt-6.3-astra"}
# Given as flags, so that config.toml holds only what the test and `setup` put there.
_SETTINGS = [
    'model_provider="scripted"',
    'approval_policy="never"',
    'sandbox_mode="workspace-write"',
    'web_search="disabled"',
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    'otel.metrics_exporter="none"',
    "features.apps=false",
    "features.remote_plugin=false",
    "features.daemon_auto_start=false",
    "features.daemon_updates=false",
    "features.unbounded_connection_retries=false",
    'model_providers.scripted.name="scripted"',
    'model_providers.scripted.wire_api="responses"',
    'model_providers.scripted.experimental_bearer_token="dummy"',
    "model_providers.scripted.request_max_retries=0",
    "model_providers.scripted.stream_max_retries=0",
    "features.multi_agent_v2=true",
]


def executable():
    return npm.native(npm.install("codex", f"@openai/codex@{VERSION}"), "@openai/codex-*/vendor/*/bin/codex")


def patch(body):
    return (None, "apply_patch", f"*** Begin Patch\n{body}\n*** End Patch\n")


def edit(path, old, new):
    """Replace one whole line."""
    return patch(f"*** Update File: {path}\n@@\n-{old}\n+{new}")


def write(path, text):
    return patch("\n+".join([f"*** Add File: {path}", *text.splitlines()]))


def shell(command):
    return (None, "exec_command", {"cmd": command, "login": False})


def mcp(tool, **arguments):
    return ("mcp__pull2push", tool, arguments)


def delegate():
    """The steps after this one, up to an END, are a delegated agent's."""
    return ("collaboration", "spawn_agent", {"task_name": "task", "message": "task", "fork_turns": "none"})


def approve_hooks(home):
    """Do in the scratch home what a user does in `/hooks`."""
    path = home.codex / "config.toml"
    config = tomlkit.parse(path.read_text(encoding="utf-8"))
    state = config.setdefault("hooks", {}).setdefault("state", {})
    for hook in Codex(home.codex, home.env).hooks():
        definition, content = hook["currentHash"].split("/")
        state[hook["key"]] = {"trusted_hash": definition, "trusted_content_hash": content}
    path.write_text(tomlkit.dumps(config), encoding="utf-8")


def run(home, project, steps, *, mode="direct", env=None):
    """Play the steps in one session. After the last, the model ends its turn whenever it is asked."""
    steps, requests = iter(steps), []
    parent_waits = threading.Event()
    parent_waits.set()

    def choose(request):
        # A delegated agent runs beside its parent. The parent is told to wait, so that steps stay in order.
        if not parent_waits.is_set() and _thread(request) == _thread(requests[-1]):
            parent_waits.set()
            return ("collaboration", "wait_agent", {"timeout_ms": 120_000})
        assert parent_waits.wait(60)
        requests.append(request)
        step = clients.next_step(steps)
        if step == delegate():
            parent_waits.clear()
        return step

    def answer(request):
        return [
            {"type": "response.output_item.done", "item": _item(choose(request), mode)},
            {"type": "response.completed", "response": {"id": uuid.uuid4().hex}},
        ]

    with clients.model(answer) as url:
        settings = [*_SETTINGS, f'model_providers.scripted.base_url="{url}/v1"']
        options = [f"--config={setting}" for setting in settings] + ["--model", MODES[mode]]
        home.run(executable(), "exec", "--skip-git-repo-check", *options, "go", cwd=project, env=env)
    return clients.Seen(map(_news, requests[1:]), requests)


def _thread(request):
    return request["client_metadata"]["thread_id"]


def _news(request):
    news = []
    for item in request["input"]:
        own = item.get("role") == "assistant" or item["type"].endswith("_call")
        news = [] if own else [*news, item]
    return clients.text_of(news)


def _item(step, mode):
    if step is END:
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    namespace, name, arguments = step
    if mode == "script" and namespace != "collaboration":
        function = f"{namespace}__{name}" if namespace else name
        namespace, name, arguments = None, "exec", f"text(await tools.{function}({json.dumps(arguments)}))"
    call = {"call_id": uuid.uuid4().hex, "namespace": namespace, "name": name}
    if isinstance(arguments, str):
        return call | {"type": "custom_tool_call", "input": arguments}
    return call | {"type": "function_call", "arguments": json.dumps(arguments)}
