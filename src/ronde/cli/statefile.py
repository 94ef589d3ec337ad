"""The state file of `ronde run`."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ronde.cli.line import Loops
from ronde.model.errors import RondeError, UsageError
from ronde.model.home import Home
from ronde.spec.identity import key_of
from ronde.store.lock import try_lock
from ronde.watches.base import digest

_PATIENCE = 600.0


def default_path(loops: Loops) -> Path:
    loops.home.prepare()
    name = digest(os.path.realpath(loops.source) if loops.source else [*map(key_of, loops.specs)])
    return loops.home.runs / f"{name}.db"


def chosen_path(state: Path, home: Home) -> Path:
    """With links resolved, so that two names for one file share its lock."""
    path = Path(os.path.realpath(state))
    if path.exists() and not path.is_file():
        raise UsageError(f"--state: {path} is not a regular file. Name one, or use `ronde check`.")
    if str(path) == os.path.realpath(home.database):
        raise UsageError(f"--state: {path} is the engine's own database. Name another file.")
    return path


def claim(path: Path, *, once: bool) -> int:
    """Lock the file. A `--once` waits for another to finish, and then sees what that one told."""
    lock_path = path.with_name(f"{path.name}.lock")
    deadline = time.monotonic() + _PATIENCE
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while (lock := try_lock(lock_path, "once" if once else "live")) is None:
            holder = lock_path.read_text(errors="replace").split()
            if "live" in holder or time.monotonic() > deadline:
                raise RondeError(
                    f"Another ronde (process {''.join(holder[:1])}) is running these loops, with "
                    f"{path}. Stop it, or give this one its own --state FILE."
                )
            time.sleep(0.05)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Name another --state FILE."
        ) from None
    return lock


def work_folder(home: Home, state: Path) -> Path:
    """Where this state file's loops keep clones. Those of state files that are gone are removed."""
    folder = home.work / digest(str(state))
    with suppress(OSError, RondeError):
        for other in home.work.iterdir() if home.work.is_dir() else ():
            link = other / "state"
            # A link that is only minutes old may be waiting for its file to be created.
            if link.is_symlink() and not link.exists() and time.time() - link.lstat().st_mtime > 60:
                shutil.rmtree(other, ignore_errors=True)
        home.prepare()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "state").symlink_to(state)
    return folder
