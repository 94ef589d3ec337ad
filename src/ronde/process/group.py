"""Ending a command together with everything that it started."""

import os
import signal
import subprocess
from contextlib import suppress
from functools import cache

# A process that is killed outright can't clean up, so a small shell outlives it and does.
# It learns of each group (+PID, -PID) on a pipe, which closes when this process is gone.
_UNDERTAKER = """
groups=' '
while read -r line; do
  case $line in
    +*) groups="$groups${line#+} " ;;
    *) pid=${line#-}; groups="${groups%% $pid *} ${groups#* $pid }" ;;
  esac
done
for pid in $groups; do kill -s KILL -- "-$pid"; done
"""


@cache
def _undertaker() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _UNDERTAKER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        env={},
        start_new_session=True,
    )


def _tell_undertaker(line: str) -> None:
    if pipe := _undertaker().stdin:
        with suppress(OSError):
            pipe.write(line.encode())


def adopt(pid: int) -> None:
    _tell_undertaker(f"+{pid}\n")


def kill(pid: int, *, running: bool) -> None:
    """Kill the group; while its leader is `running`, also descendants that left the group."""
    if running:
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    _tell_undertaker(f"-{pid}\n")
