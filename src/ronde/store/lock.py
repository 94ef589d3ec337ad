"""One process at a time for each database. The system drops the lock when its holder dies."""

import fcntl
import os
from pathlib import Path


def try_lock(path: Path, note: str = "") -> int | None:
    """The descriptor that holds the lock, or None if another process has it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    try:
        os.pwrite(descriptor, f"{os.getpid()} {note}".ljust(32).encode(), 0)
    except OSError:  # a full disk; the lock holds all the same
        return descriptor
    return descriptor
