import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.support.system import eventually, need

_SETTINGS = """
set -s escape-time 0
set -g status off
set -g default-terminal tmux-256color
set -g default-shell /bin/sh
"""
_ENDED = re.compile(r"\[exit (\d+)\]")


class Window:
    """One program in a real terminal."""

    def __init__(self, tmux, name):
        self._tmux = tmux
        self._name = name

    def _run(self, command, *words):
        return self._tmux(command, "-t", self._name, *words)

    def fact(self, name):
        return self._run("display-message", "-p", f"#{{{name}}}").strip()

    @property
    def pid(self):
        (program,) = psutil.Process(int(self.fact("pane_pid"))).children()
        return program.pid

    def text(self, *, styled=False):
        return self._run("capture-pane", "-p", *(["-e", "-N"] if styled else []))

    def record(self, path):
        """From now on, every byte that the program writes goes to that file too."""
        path.touch()
        self._run("pipe-pane", f"cat >> {shlex.quote(str(path))}")

    def press(self, *keys):
        self._run("send-keys", *keys)

    def type(self, text):
        self._run("send-keys", "-l", "--", text)

    def enter(self, line):
        """Open the prompt, type the line and send it, all in one burst."""
        self.type(f"/{line}\r")

    def shows(self, *texts, patience=30):
        def showing():
            screen = self.text()
            found = all(text in screen for text in texts)
            assert found or not _ENDED.search(screen), screen
            return found and screen

        return eventually(showing, describe=lambda: f"{texts}\n{self.text()}", patience=patience)

    def hides(self, text):
        eventually(lambda: text not in self.text(), describe=lambda: f"{text}\n{self.text()}")

    def exit_code(self):
        return int(eventually(lambda: _ENDED.search(self.text()), describe=self.text)[1])

    def hang_up(self):
        self._run("kill-session")


class Tmux:
    """A tmux server of its own, on a private socket."""

    def __init__(self, folder):
        self._folder = folder
        self._private = tempfile.TemporaryDirectory()  # a socket's path must be short
        private = Path(self._private.name)
        (private / "conf").write_text(_SETTINGS)
        self._command = [need("tmux"), "-u", "-S", private / "socket", "-f", private / "conf"]
        self._windows = 0

    def __call__(self, *words):
        command = [*self._command, *map(str, words)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout

    def open(self, command, size=(80, 24), **env):
        self._windows += 1
        name = f"w{self._windows}"
        variables = [f"{key}={value}" for key, value in ({"COLORTERM": "truecolor"} | env).items()]
        line = shlex.join(["env", *variables, *map(str, command)]) + '; echo "[exit $?]"; exec cat'
        self(
            "new-session", "-d", "-s", name, "-x", size[0], "-y", size[1], "-c", self._folder, line
        )
        return Window(self, name)

    def close(self):
        subprocess.run([*self._command, "kill-server"], capture_output=True, check=False)
        self._private.cleanup()
