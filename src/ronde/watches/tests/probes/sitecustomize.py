"""Runs as each Python starts: makes it import the clone's code, and report its tests."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "folders"), "rb") as folders:
    CHECKOUT, CLONE, PROJECT = os.fsdecode(folders.read()).split("\0")


def in_clone(path: str) -> str:
    """The clone's counterpart of a path in the user's checkout. Installed packages stay."""
    real = os.path.realpath(path) + os.sep
    stays = (os.path.dirname(CLONE), os.path.realpath(sys.base_prefix) + os.sep + "lib")
    if not CHECKOUT or not real.startswith(CHECKOUT + os.sep) or real.startswith(stays):
        return path
    inside = real[len(CHECKOUT) :]
    return path if "site-packages" in inside else (CLONE + inside).rstrip(os.sep)


class Redirected:
    """Stands in for the import hook of an editable install."""

    def __init__(self, finder: object) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)  # type: ignore[attr-defined]
        if not spec or not spec.origin or in_clone(spec.origin) == spec.origin:
            return spec
        moved = in_clone(spec.origin)
        return spec_from_file_location(name, moved) if os.path.exists(moved) else None


def cache_bytecode_only_in_the_clone() -> None:
    """Each checkout cleans the clone, so none goes stale; the user's folders get none."""
    get_code = SourceFileLoader.get_code

    def caching(self: SourceFileLoader, fullname: str) -> CodeType | None:
        sys.dont_write_bytecode = not str(self.path).startswith(CLONE + os.sep)
        try:
            return get_code(self, fullname)
        finally:
            sys.dont_write_bytecode = True

    sys.dont_write_bytecode = True
    SourceFileLoader.get_code = caching  # type: ignore[method-assign,assignment]


def prefer_the_clone() -> None:
    sys.path[:] = map(in_clone, sys.path)
    installed = (at for at, entry in enumerate(sys.path) if entry.endswith("-packages"))
    first = next(installed, len(sys.path))
    # What the set-up installed is for this Python too, even if it isn't the overlay's.
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    overlay = os.path.join(os.path.dirname(CLONE), "python/lib", version, "site-packages")
    wanted = [os.path.join(PROJECT, "src"), PROJECT, *{overlay}.difference(sys.path)]
    sys.path[first:first] = filter(os.path.isdir, wanted)
    sys.meta_path[:] = [
        Redirected(finder) if "editable" in getattr(finder, "__module__", "") else finder
        for finder in sys.meta_path
    ]


def run_the_hidden_sitecustomize() -> None:
    others = [entry for entry in sys.path if not os.path.exists(f"{entry}/ronde_pytest.py")]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


def report_tests() -> None:
    plugins = os.environ.get("PYTEST_PLUGINS", "").split(",")
    os.environ["PYTEST_PLUGINS"] = ",".join(dict.fromkeys(filter(None, [*plugins, "ronde_pytest"])))
    importlib.import_module("ronde_unittest")


cache_bytecode_only_in_the_clone()
prefer_the_clone()
if "RONDE_REPORT" in os.environ:
    report_tests()
run_the_hidden_sitecustomize()
