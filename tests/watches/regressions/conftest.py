import os
import sys
from pathlib import Path

import pytest

from tests.support.repo import PYTHON_PROJECT, Repo


@pytest.fixture(autouse=True)
def quick_python(monkeypatch, isolated_environment):
    """The watched projects borrow this Python, without its plugins and without a package index."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop", PYTHON_PROJECT)


@pytest.fixture
def watch(rig):
    async def start(*options, target="shop", **env):
        return await rig.start(["1h", "tests", str(target), *options], **env)

    return start


@pytest.fixture
def news(rig):
    """The events of the loop's next turn."""

    async def turn(loop):
        await rig.turns(loop)
        return rig.take()

    return turn
