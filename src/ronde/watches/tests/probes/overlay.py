"""Makes a private virtualenv that sees this Python's packages, and takes all new installs."""

from __future__ import annotations

import os
import shlex
import site
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path


def main(overlay: Path, probes: str) -> None:
    known = [*site.getsitepackages(), site.getusersitepackages()]
    sites = [entry for entry in sys.path if entry in known]
    lines = [f"import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {probes!a})"]
    lines += [f"import site; site.addsitedir({entry!a})" for entry in sites]
    link = "\n".join([f"# {sys.executable!a} {sys.hexversion}", *lines, ""])
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}{'t' * ('t' in sys.abiflags)}"
    pth = overlay / "lib" / version / "site-packages" / "ronde.pth"
    if not pth.exists() or pth.read_text() != link:
        venv.create(overlay, clear=True, symlinks=True)
        pth.write_text(link)
    add_scripts(overlay / "bin")


def add_scripts(folder: Path) -> None:
    """Commands such as `pytest` and `pip` must start the overlay's Python, not the user's."""
    commands = {name: f"-m {name}" for name in ("pytest", "pip") if find_spec(name)}
    commands["pip3"] = commands["pip"] = "-m pip"
    if sys.prefix != sys.base_prefix:
        for script in Path(sysconfig.get_path("scripts")).iterdir():
            if script.is_file() and os.access(script, os.X_OK):
                with script.open("rb") as opened:
                    start = opened.read(300)
                if start.startswith(b"#!") and b"/python" in start:
                    commands[script.name] = shlex.quote(str(script))
    python = shlex.quote(str(folder / "python"))
    for name, command in commands.items():
        if not os.path.lexists(folder / name):
            (folder / name).write_text(f'#!/bin/sh\nexec {python} {command} "$@"\n')
            (folder / name).chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
