"""One process at a time for each database. The system drops the lock when its holder dies."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path


def try_lock(path: Path, note: str = "") -> int | None:
    """The descriptor that holds the lock, or None if another process has it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    with suppress(OSError):  # on a full disk, the lock holds all the same
        os.pwrite(descriptor, f"{os.getpid()} {note}".ljust(32).encode(), 0)
    return descriptor


def is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
