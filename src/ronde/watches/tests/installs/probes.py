"""Putting the Python probes in place, and keeping the bytecode that they cache up to date."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ronde.watches.tests.runners.base import PROBES

_MODULES = ("sitecustomize", "ronde_pytest", "ronde_unittest", "ronde_report", "ronde_tox")
_TOX_PLUGIN = {
    "METADATA": "Metadata-Version: 2.1\nName: ronde-tox\nVersion: 1\n",
    "entry_points.txt": "[tox]\nronde = ronde_tox\n",
}
# uv, Poetry and PDM leave pip out of a virtualenv, and the next one on PATH is the user's.
_PIP = """#!/bin/sh
python="$VIRTUAL_ENV/bin/python"
"$python" -c 'import pip' 2>/dev/null || "$python" -m ensurepip >/dev/null
exec "$python" -m pip "$@"
"""


def install(folder: Path) -> None:
    """They are copied, so that nothing else of ronde's lands on the project's path."""
    plugin = folder / "ronde_tox-1.dist-info"
    plugin.mkdir(parents=True, exist_ok=True)
    for name in _MODULES:
        shutil.copy2(PROBES / f"{name}.py", folder)
    for name, text in _TOX_PLUGIN.items():
        (plugin / name).write_text(text)
    (folder / "bin").mkdir(exist_ok=True)
    for name in ("pip", "pip3"):
        (folder / "bin" / name).write_text(_PIP)
        (folder / "bin" / name).chmod(0o755)


def tell_folders(folder: Path, folders: Iterable[Path | str]) -> None:
    """See the start of probes/sitecustomize.py for their order."""
    (folder / "folders").write_bytes(b"\0".join(map(os.fsencode, folders)))


def bytecode_of(work: Path, folder: Path) -> Path:
    return work / "bytecode" / folder.relative_to(folder.anchor)


def drop_stale_bytecode(work: Path, folder: Path) -> None:
    """Python compares whole seconds and sizes, which two commits or installs in a row can share."""
    mirror = bytecode_of(work, folder)
    for cached in mirror.rglob("*.pyc"):
        source = folder / cached.relative_to(mirror).with_name(f"{cached.name.split('.')[0]}.py")
        if not source.exists() or source.stat().st_ctime_ns >= cached.stat().st_mtime_ns:
            cached.unlink()
