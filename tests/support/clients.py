"""What the drivers of the real agent clients share: a scratch home and a scripted model on loopback."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import npm

# Codex fetches its plugin catalogue as it starts. A proxy that never listens keeps that on this machine.
_DEAD_END = socket.socket()
_DEAD_END.bind(("127.0.0.1", 0))
atexit.register(_DEAD_END.close)
_AGENTS = ("claude", "codex", "gemini", "qwen", "copilot", "opencode", "kilo", "pi")
_INHERITED = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "PULL2PUSH_WATCHER")
_HOLDING_TEXT = ("text", "content", "output", "parts", "functionResponse", "response", "error")


class Home:
    """A user who has nothing but these client executables, the system's tools and this pull2push."""

    def __init__(self, path, *clients, **variables):
        self.path = Path(path).resolve()
        self.claude, self.codex, self.own = (self.path / n for n in (".claude", ".codex", "pull2push"))
        for folder in (self.claude, self.codex):
            folder.mkdir(parents=True, exist_ok=True)
        system = [folder for folder in os.get_exec_path() if not _has_client(folder)]
        folders = [*(client.parent for client in clients), Path(sys.executable).parent, *system]
        self.env = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(self.path),
            "USERPROFILE": str(self.path),
            "CLAUDE_CONFIG_DIR": str(self.claude),
            "CODEX_HOME": str(self.codex),
            "PULL2PUSH_HOME": str(self.own),
            "PULL2PUSH_TSC": str(npm.tsc()),
            "HTTPS_PROXY": f"http://127.0.0.1:{_DEAD_END.getsockname()[1]}",
            "NO_PROXY": "127.0.0.1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            **{name: str(value) for name, value in variables.items()},
        }

    def run(self, *command, cwd=None, env=None, check=True, input=""):
        """Run a command as this user, and return the finished process with its text."""
        env = self.env | (env or {})
        program = shutil.which(command[0], path=env["PATH"])
        assert program, f"{command[0]} is not on this home's PATH"
        result = subprocess.run(
            [program, *command[1:]],
            cwd=cwd or self.path,
            env=env,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=150,
        )
        assert not (check and result.returncode), f"{command} failed:\n{result.stdout}\n{result.stderr}"
        return result


def _has_client(folder):
    return any(shutil.which(name, path=folder) for name in _AGENTS)


class Seen(list):
    """Item N is the text that the model was newly shown after step N. `requests` has the whole bodies."""

    def __init__(self, texts, requests):
        super().__init__(texts)
        self.requests = requests


def next_step(steps):
    """The next step, or None to end the turn. A callable step runs now, as the model "thinks"."""
    step = next(steps, None)
    return step() if callable(step) else step


def text_of(value):
    """The text in a message, a tool result or a list of either."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if isinstance(value, dict):
        return text_of([value.get(key) for key in _HOLDING_TEXT])
    return value or ""


@contextmanager
def model(answer):
    """Serve `answer(request) -> events` as server-sent events, and yield the URL."""
    failures = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                events = answer(request)
            except Exception as error:
                failures.append(error)
                self.send_error(400)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if "choices" in events[-1]:
                self.wfile.write(b"data: [DONE]\n\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
            if failures:
                raise failures[0]
