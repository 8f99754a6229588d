"""Gemini CLI, Qwen Code, Copilot CLI, opencode and pi, from npm, against a scripted model.

A step is one reply of the model: a tool's name and arguments, or None to end the turn.
"""

import json
import subprocess
import time
import uuid

from tests.support import clients, npm
from tests.support.apps import node_tools
from tests.support.peer import wait_until

END = None


class Agent:
    """The model speaks OpenAI's chat completions, unless a subclass says otherwise."""

    name = package = ""
    # Below `node_modules`, if the package has a native program.
    native = None

    def programs(self):
        """What a home needs on its PATH."""
        prefix = npm.install(self.name, self.package)
        program = npm.native(prefix, self.native) if self.native else prefix / "node_modules/.bin" / self.name
        # Qwen Code and pi need Node 22.
        return program, node_tools()[0] / "node"

    def run(self, home, project, steps):
        """Play the steps in one session. After the last, the model ends its turn whenever it is asked."""
        steps, requests, waits, answered = iter(steps), [], [], [time.perf_counter()]

        def answer(request):
            # Requests for titles and routing offer no edit tool, and take no step.
            if f'"name": "{self.edit("", "", "")[0]}"' not in json.dumps(request.get("tools", [])):
                return self.reply(END)
            requests.append(request)
            waits.append((time.perf_counter() - answered[-1]) * 1000)
            step = clients.next_step(steps)
            answered.append(time.perf_counter())
            return self.reply(step)

        with clients.model(answer) as url:
            self.play(home, project, url, requests)
        seen = clients.Seen(map(_news, requests[1:]), requests)
        seen.milliseconds = waits[1:]
        return seen

    def reply(self, step):
        delta = {"role": "assistant", "content": None if step else "done"}
        if step:
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
            delta["tool_calls"] = [call]
        chunk = {"id": uuid.uuid4().hex, "created": 1, "model": "scripted", "object": "chat.completion.chunk"}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return [
            chunk | {"choices": [{"index": 0, "delta": delta}]},
            chunk | {"choices": [end], "usage": usage},
        ]


class Gemini(Agent):
    name, package = "gemini", "@google/gemini-cli@0.72.0"

    def play(self, home, project, url, _):
        _settle_in(home.path / ".gemini", "gemini-api-key")
        env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        home.run("gemini", "-m", "gemini-2.5-pro", "--yolo", "-p", "go", cwd=project, env=env)

    def reply(self, step):
        part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "done"}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]

    def read(self, path):
        return "read_file", {"file_path": str(path)}

    def edit(self, path, old, new):
        return "replace", {"file_path": str(path), "instruction": "-", "old_string": old, "new_string": new}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def mcp(self, tool, **arguments):
        return f"mcp_pull2push_{tool}", arguments


class Qwen(Gemini):
    name, package = "qwen", "@qwen-code/qwen-code@0.24.4"
    reply = Agent.reply

    def play(self, home, project, url, _):
        _settle_in(home.path / ".qwen", "openai")
        env = {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "scripted"}
        home.run("qwen", "--yolo", "-p", "go", cwd=project, env=env)

    def edit(self, path, old, new):
        return "edit", {"file_path": str(path), "old_string": old, "new_string": new}

    def mcp(self, tool, **arguments):
        return f"mcp__pull2push__{tool}", arguments


class Copilot(Agent):
    name, package, native = "copilot", "@github/copilot@1.0.102", "@github/copilot-*/copilot"

    def play(self, home, project, url, _):
        env = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
        env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "scripted"}
        home.run("copilot", "-p", "go", "--allow-all-tools", cwd=project, env=env)

    def read(self, path):
        return "view", {"path": str(path)}

    def edit(self, path, old, new):
        return "edit", {"path": str(path), "old_str": old, "new_str": new}

    def shell(self, command):
        return "bash", {"command": command, "description": "-"}

    def mcp(self, tool, **arguments):
        return f"pull2push-{tool}", arguments


class Opencode(Agent):
    name, package, native = "opencode", "opencode-ai@1.19.5", "opencode-*/bin/opencode"

    def __init__(self, requests_wanted=0, **settings):
        self.requests_wanted, self.settings = requests_wanted, settings

    def environment(self, project, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {}},
        }
        settings = {"provider": {"test": provider}, "model": "test/scripted", "permission": "allow"}
        own = {f"DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
        own["CONFIG_CONTENT"] = json.dumps(settings | self.settings)
        env = {f"{self.name.upper()}_{name}": value for name, value in own.items()}
        # It asks npm for the types of plugins, and goes on without them.
        return env | {"PWD": str(project), "npm_config_offline": "true"}

    def play(self, home, project, url, requests):
        env = self.environment(project, url)
        if not self.requests_wanted:
            home.run(self.name, "run", "go", cwd=project, env=env)
            return
        # Plain `run` exits once the session is idle. A server outlives that, as the interactive program does.
        command = [self.programs()[0], "serve", "--hostname", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(command, cwd=project, env=home.env | env, stdout=subprocess.PIPE) as server:
            try:
                address = next(line for line in server.stdout if b"listening" in line).split()[-1].decode()
                home.run(self.name, "run", "--attach", address, "go", cwd=project, env=env)
                wait_until(lambda: len(requests) >= self.requests_wanted)
            finally:
                server.kill()

    def read(self, path):
        return "read", {"filePath": str(path)}

    def edit(self, path, old, new):
        return "edit", {"filePath": str(path), "oldString": old, "newString": new}

    def shell(self, command):
        return "bash", {"command": command, "description": "-"}

    def mcp(self, tool, **arguments):
        return f"pull2push_{tool}", arguments


class Kilo(Opencode):
    name, package, native = "kilo", "@kilocode/cli@7.7.7", "@kilocode/cli-*/bin/kilo"


class Pi(Agent):
    name, package = "pi", "@earendil-works/pi-coding-agent@1.11.0"

    def play(self, home, project, url, _):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        models = {"providers": {"test": provider | {"models": [{"id": "scripted"}]}}}
        _write(home.path / ".pi/agent/models.json", models)
        env = {"PI_OFFLINE": "1", "npm_config_offline": "true"}
        home.run("pi", "--provider", "test", "--model", "scripted", "-p", "go", cwd=project, env=env)

    def read(self, path):
        return "read", {"path": str(path)}

    def edit(self, path, old, new):
        return "edit", {"path": str(path), "edits": [{"oldText": old, "newText": new}]}

    def shell(self, command):
        return "bash", {"command": command}

    def mcp(self, tool, **arguments):
        return f"mcp__pull2push__{tool}", arguments


class Cline(Agent):
    name, package, native = "cline", "cline@3.0.76", "@cline/cli-*/bin/cline"

    def play(self, home, project, url, _):
        env = {"CLINE_NO_AUTO_UPDATE": "1"}
        provider = ["-p", "openai-compatible", "-k", "dummy", "-m", "scripted", "-b", f"{url}/v1"]
        home.run("cline", "auth", *provider, env=env)
        try:
            home.run("cline", "--act", "--auto-approve", "true", "go on", cwd=project, env=env)
        finally:
            home.run("cline", "hub", "stop", env=env, check=False)

    def read(self, path):
        return "read_files", {"files": [{"path": str(path)}]}

    def edit(self, path, old, new):
        return "editor", {"path": str(path), "old_text": old, "new_text": new}

    def shell(self, command):
        return "run_commands", {"commands": [command]}


# Those that `setup` installs into.
ALL = {kind.name: kind for kind in (Gemini, Qwen, Copilot, Opencode, Kilo, Pi)}


def _settle_in(folder, authentication):
    settings = {
        "security": {"auth": {"selectedType": authentication}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    _write(folder / "settings.json", settings)


def _write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))


def _news(request):
    news = []
    for message in request.get("messages") or request["contents"]:
        news = [] if message["role"] in ("assistant", "model") else [*news, message]
    return clients.text_of(news)
