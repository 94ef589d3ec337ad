import asyncio
import os
import shutil
import socket
import time

import psutil
import pytest

_PATIENCE = 30


def need(program):
    """The path of a system program. Without it the test is skipped, or fails in CI."""
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, *, describe=lambda: "", patience=_PATIENCE):
    """Wait for something that another process does, and return the condition's value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{describe()}"
        time.sleep(0.02)
    return value


async def soon(condition, *, describe=lambda: "", patience=_PATIENCE):
    """`eventually`, for a test whose event loop must keep running."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{describe()}"
        await asyncio.sleep(0.01)
    return value
