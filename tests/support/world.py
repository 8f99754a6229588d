"""A scratch user with a project, who runs the real `pull2push` command as an editor, an agent or a shell."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support import clients
from tests.support.peer import Peer, wait_until
from tests.support.scripted import PUBLISH, Scripted

COMMAND = [sys.executable, "-m", "pull2push"]
OPTIONS = {"strict": True, "noEmit": True, "target": "esnext", "module": "preserve", "skipLibCheck": True}
TSCONFIG = json.dumps({"compilerOptions": OPTIONS})


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def descendants(pid, attribute):
    """That attribute of each process below this one, by process id. One that ends meanwhile is left out."""
    found = {}
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            found[child.pid] = getattr(child, attribute)()
    return found


class Lsp(Peer):
    """A client that only listens for diagnostics. Files are named relative to the project."""

    def __init__(self, world, command, env):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=world.root, env=env, stdin=pipe, stdout=pipe, stderr=pipe
        )
        self.world, self.view, self._versions = world, {}, {}
        super().__init__(self.process.stdout, self.process.stdin)

    def note(self, message):
        if message.get("method") == PUBLISH:
            self.view[message["params"]["uri"]] = message["params"]["diagnostics"]

    def initialize(self, capabilities=None, **params):
        base = {
            "processId": os.getpid(),
            "rootUri": self.world.root.as_uri(),
            "capabilities": capabilities or {},
        }
        self.result = self.call("initialize", base | params)
        self.notify("initialized", {})
        return self

    def uri(self, name):
        return name if ":" in str(name)[2:] else (self.world.root / name).as_uri()

    def at(self, name, line=0, character=0):
        return {"textDocument": {"uri": self.uri(name)}, "position": {"line": line, "character": character}}

    def open(self, name, text=None, language="typescript"):
        text = (self.world.root / name).read_bytes().decode() if text is None else text
        self._versions[name] = 1
        item = {"uri": self.uri(name), "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, name, text, version=None, **fields):
        self._versions[name] = version or self._versions.get(name, 1) + 1
        item = {"uri": self.uri(name), "version": self._versions[name]}
        self.notify(
            "textDocument/didChange", {"textDocument": item, "contentChanges": [{"text": text, **fields}]}
        )

    def edit(self, name, text):
        """Write the file and say so, as Claude Code does."""
        self.world.write({name: text})
        (self.change if name in self._versions else self.open)(name, text)
        self.notify("textDocument/didSave", {"textDocument": {"uri": self.uri(name)}})

    def close_file(self, name):
        self.notify("textDocument/didClose", {"textDocument": {"uri": self.uri(name)}})

    def hover(self, name, line=0, character=0):
        return self.call("textDocument/hover", self.at(name, line, character))

    def errors(self, name):
        """The codes, or else messages, of a file's errors and warnings; None before any publish."""
        items = self.view.get(self.uri(name))
        return items and [item.get("code", item["message"]) for item in items if item.get("severity", 1) <= 2]

    def sees(self, name, *errors):
        self.until(
            lambda: (
                self.errors(name) is not None
                and sorted(self.errors(name), key=str) == sorted(errors, key=str)
            )
        )

    def history(self, name):
        """The messages of each publish for a file."""
        published = (params for params in self.all(PUBLISH) if params["uri"] == self.uri(name))
        return [[item["message"] for item in params["diagnostics"]] for params in published]

    def end(self):
        """Close stdin. Returns the exit code and stderr."""
        self.reading.set()
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
        self.thread.join()
        with self.process.stdout, self.process.stderr:
            return (
                self.process.returncode,
                "" if self.process.stderr.closed else self.process.stderr.read().decode(),
            )


class Agent:
    """A session of hook calls, shaped like Claude Code's. Each returns the text that the model is given."""

    def __init__(self, world, session, agent=None, *arguments, **env):
        self.world, self.arguments, self.env = world, arguments, env
        self.event = {"session_id": session, "cwd": str(world.root), **({"agent_id": agent} if agent else {})}

    def send(self, name, **fields):
        event = json.dumps(self.event | {"hook_event_name": name} | fields)
        done = self.world.run("hook", *self.arguments, input=event, **self.env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def step(self, tool="Bash", **given):
        answer = self.send("PostToolBatch", tool_calls=[{"tool_name": tool, "tool_input": given}])
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self):
        assert self.send("SessionStart") == {}
        return self

    def read(self, name):
        return self.step("Read", file_path=str(self.world.root / name))

    def shell(self, files=None):
        """A command that names no file, and writes these."""
        self.world.write(files or {})
        return self.step(command="make")

    def edit(self, name, text):
        self.world.write({name: text})
        return self.step("Write", file_path=str(self.world.root / name))

    def run(self, action):
        """A command that is announced before it runs."""
        assert self.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"}) == {}
        action()
        return self.step(command="make")

    def prompt(self):
        assert self.send("UserPromptSubmit") == {}

    def stop(self):
        return self.send("Stop", stop_hook_active=False).get("reason", "")


class World:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home = clients.Home(self.folder / "home")
        self.root = self.folder / "my projé"
        self.root.mkdir()
        self.clients, self._servers = [], []
        # A busy machine must not turn an answer into "still checking". Tests of the budgets set their own.
        self.configure()

    def configure(self, text="", **values):
        """Write the user's configuration."""
        values = {"warm_budget_seconds": 25, "cold_budget_seconds": 25} | values
        self.home.own.mkdir(exist_ok=True)
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
        (self.home.own / "pull2push.toml").write_text(lines + text)

    def write(self, files):
        """By name relative to the project. None deletes."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def typescript(self, files, git=False):
        self.write({"tsconfig.json": TSCONFIG} | files)
        if git:
            self.commit()

    def git(self, *arguments):
        if not shutil.which("git"):  # as under Wine
            pytest.skip("needs git")
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return self.home.run("git", *identity, *map(str, arguments), cwd=self.root).stdout

    def commit(self):
        for arguments in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "state"]):
            self.git(*arguments)

    def scripted(self):
        self._servers.append(Scripted())
        return self._servers[-1]

    def enable(self, servers, suffix=".x", extra="", **values):
        """Make scripted servers, by name, the only enabled ones."""
        tables = "".join(
            f"[servers.{name}]\ncommand = {json.dumps(server.command)}\n"
            f'files = ["*{suffix}"]\nsettle_seconds = 0.02\n{extra}\n'
            for name, server in servers.items()
        )
        self.configure(tables, enable=list(servers), **values)

    def run(self, *arguments, input="", cwd=None, **env):
        return self.home.run(
            *COMMAND, *map(str, arguments), cwd=cwd or self.root, env=env, check=False, input=input
        )

    @contextlib.contextmanager
    def meanwhile(self, *arguments):
        """Run a command while the test plays its server. Yields the future of the finished process."""
        pool = ThreadPoolExecutor()
        try:
            yield pool.submit(self.run, *arguments)
        finally:
            pool.shutdown(wait=False)

    def spawn(self, *arguments, server=None, **env):
        """`pull2push lsp`, not yet initialized."""
        command = [*COMMAND, "lsp", *arguments, *(["--", *server.command] if server else [])]
        self.clients.append(Lsp(self, command, self.home.env | env))
        return self.clients[-1]

    def lsp(self, *arguments, server=None, capabilities=None, **env):
        return self.spawn(*arguments, server=server, **env).initialize(capabilities)

    def agent(self, session="main", agent=None, *arguments, **env):
        return Agent(self, session, agent, *arguments, **env)

    def status(self):
        return json.loads(self.run("status", "--json").stdout)

    def running(self):
        return [backend for backend in self.status()["backends"] if backend["pid"]]

    def kill_hub(self):
        pid = self.status()["hubs"][0]["pid"]
        psutil.Process(pid).kill()
        wait_until(lambda: ended(pid))

    def close(self):
        for client in self.clients:
            if not client.process.stdout.closed:
                client.end()
        self.run("stop", cwd=self.folder)
        for server in self._servers:
            server.close()
        log = self.home.own / "pull2push.log"
        faults = (
            [line for line in log.read_text().splitlines() if "internal error" in line]
            if log.is_file()
            else []
        )
        assert not faults, json.loads(faults[0]).get("exception")
