import json
import os
import sys

import pytest

from tests.support.web import WebServer


class Hook(WebServer):
    """A webhook. `taken` holds the messages that it answered with success."""

    def __init__(self):
        self.answer = 200
        self.taken = []
        super().__init__(self._take)

    def _take(self, request):
        answer = self.answer(request) if callable(self.answer) else self.answer
        if answer == 200:
            self.taken.append(json.loads(request.body))
        return answer

    @property
    def types(self):
        return [message["type"] for message in self.taken]


@pytest.fixture
def make_hook():
    hooks = []

    def make():
        hooks.append(Hook())
        return hooks[-1]

    yield make
    for hook in hooks:
        hook.stop()


@pytest.fixture
def hook(make_hook):
    return make_hook()


@pytest.fixture
def desktop(tmp_path, monkeypatch):
    """A desktop session whose notifier is a stand-in. Call it for the arguments of each call."""
    folder, log = tmp_path / "bin", tmp_path / "desktop.log"
    folder.mkdir()
    log.touch()
    for name in ("notify-send", "osascript"):
        (folder / name).write_text(f"#!/bin/sh\nprintf '%s\\0' \"$@\" '<end>' >> '{log}'\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", ":99")
    monkeypatch.setattr(sys, "platform", "linux")
    return lambda: [call.split("\0") for call in log.read_text().split("\0<end>\0")[:-1]]


@pytest.fixture
def change(tmp_path):
    """Sets what `cmd -- cat out` prints."""
    (tmp_path / "out").write_text("start")
    return (tmp_path / "out").write_text
