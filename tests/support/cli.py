import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass

import psutil

from tests.support.system import eventually

RONDE = [sys.executable, "-m", "ronde"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def types(self):
        return [event["type"] for event in self.objects]


class Running:
    """A ronde command with --json that is still going."""

    def __init__(self, process):
        self.process = process
        self.events = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            if line.endswith("\n"):
                self.events.append(json.loads(line))

    @property
    def types(self):
        return [event["type"] for event in self.events]

    def until(self, event_type, count=1):
        """Wait for the count-th event of that type, and return it."""
        eventually(lambda: self.types.count(event_type) >= count, describe=lambda: self.events)
        return [event for event in self.events if event["type"] == event_type][count - 1]

    def finish(self, signal_number=None):
        if signal_number:
            self.process.send_signal(signal_number)
        code = self.process.wait(60)
        self._reader.join(10)
        return code


class Cli:
    """The real command, as a process, with a home of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self._running = []

    def __call__(self, *words, **env):
        done = subprocess.run(
            [*RONDE, *map(str, words)],
            cwd=self.folder,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert "Traceback (most recent" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def start(self, command, *words, **env):
        process = subprocess.Popen(
            [*RONDE, command, "--json", *map(str, words)],
            cwd=self.folder,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._running.append(Running(process))
        return self._running[-1]

    def configure(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(text)

    def loops(self):
        return {loop["name"]: loop for loop in self("list", "--json").objects}

    def engine(self):
        """The engine's process for this home, or None."""
        with contextlib.suppress(OSError, IndexError, psutil.Error):
            process = psutil.Process(int((self.home / "engine.lock").read_text().split()[0]))
            if str(self.home) in process.cmdline():
                return process
        return None

    def close(self):
        for running in self._running:
            running.finish(signal.SIGKILL if running.process.poll() is None else None)
            running.process.stdout.close()
        engine = self.engine()
        with contextlib.suppress(psutil.Error):
            if engine:
                engine.suspend()  # so that it can't write the marker again
                eventually(lambda: engine.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
        (self.home / "engine.kept").unlink(missing_ok=True)  # or its watchdog would restart it
        with contextlib.suppress(psutil.Error):
            if engine:
                engine.kill()
