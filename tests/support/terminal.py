"""A person's terminal: a tmux server of its own, with one program in it."""

import subprocess
import tempfile
import time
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
        return self.tmux("capture-pane", "-p", "-J")

    def shows(self, text, times=1):
        try:
            wait_until(lambda: self.text().count(text) >= times)
        except AssertionError:
            raise AssertionError(f"{text!r} did not appear in:\n{self.text()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def press_until(self, key, text):
        """A dialog ignores keys until the keyboard has been still for a moment."""
        for _ in range(60):
            time.sleep(1)
            if text in self.text():
                return
            self.press(key)
        self.shows(text)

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
        screen.tmux("new-session", "-d", "-x", "200", "-y", "150", "-c", folder, *command)
        try:
            yield screen
        finally:
            screen.tmux("kill-server")
