"""A person's terminal: a tmux server of its own, with one program in it."""

import subprocess
import tempfile
from contextlib import contextmanager

from tests.support import servers
from tests.support.peer import wait_until


class Screen:
    def __init__(self, socket, env):
        tmux = servers._installed("tmux", ["tmux=3"], servers._conda) / "bin" / "tmux"
        self._command, self._env = [tmux, "-u", "-f", "/dev/null", "-S", socket], env

    def tmux(self, *words):
        done = subprocess.run([*self._command, *words], env=self._env, capture_output=True, check=True)
        return done.stdout.decode()

    def text(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-")

    def shows(self, text, times=1):
        try:
            wait_until(lambda: self.text().count(text) >= times)
        except AssertionError:
            raise AssertionError(f"{text!r} did not appear in:\n{self.text()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def choose_last(self, option):
        # A dialog ignores the keys that come in its first moments.
        self.shows(option)
        wait_until(lambda: self.press("End") or f"\u276f {option}" in self.text())
        wait_until(lambda: self.press("Enter") or option not in self.text())

    def enter(self, line):
        self.press("-l", line)
        # An Enter that arrives with the text is taken for part of a paste.
        self.shows(line)
        self.press("Enter")


@contextmanager
def terminal(command, folder, env):
    # A test's own folder is too long for the path of a socket.
    with tempfile.TemporaryDirectory() as short:
        screen = Screen(f"{short}/tmux", env | {"LANG": "C.UTF-8"})
        screen.tmux("new-session", "-d", "-x", "200", "-y", "80", "-c", folder, *command)
        try:
            yield screen
        finally:
            screen.tmux("kill-server")
