"""A Python project at one commit: its tool, its siblings, and the inputs of its install."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ronde.watches.base import digest
from ronde.watches.tests import ci
from ronde.watches.tests.files import strings, table, text_of, toml_of, up_to
from ronde.watches.tests.installs import tox
from ronde.watches.tests.installs.requirements import Metadata, declared, name_of, normalised

PACKAGING_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_TOOLS = ("uv", "poetry", "pdm")
_SOURCES = (("uv", "index"), ("uv", "index-url"), ("poetry", "source"), ("pdm", "source"))
_BUILD_TOOLS = re.compile(r"uv|poetry|pdm|hatch|flit|setuptools|maturin|scikit|meson|version")
_DESCRIPTIVE = ("classifiers", "keywords", "urls", "authors", "maintainers", "description")
_VERSION_FILE = re.compile(r"(src/)?([\w/]*/)?(_*(version|about|init)_*\.py|VERSION[.\w]*)|\w+\.py")
_VERSION_LINE = re.compile(r"(?im)^(?:_*version\w* *[:=].*|v?\d+\.\d+\S*)$")
_BOOKKEEPING = re.compile(r"\.egg-info/|version_*\.py$|\.lock$|\.pyc$|(^|/)\.pdm")
_COMPILED = re.compile(r"\.(so|o|c|cpp|dylib|mo)$|(^|/)build/")
_NATIVE = re.compile(r"\.(c|cc|cpp|h|hpp|pyx|pxd|rs|f90)$|(CMakeLists\.txt|meson\.build)$")
_NOT_BUILT = re.compile(r"(^|/)(\.|(tests?|docs?|examples?)/|pyproject\.toml)|\.(md|rst)$")


def tool_of(folder: Path, top: Path) -> tuple[str, Path]:
    """uv, poetry, pdm or nothing, and the folder of its lock file."""
    for place in up_to(folder, top):
        settings = table(toml_of(place / "pyproject.toml"), "tool")
        patterns = strings(table(settings, "uv", "workspace").get("members"))
        member = any(folder in place.glob(f"{pattern}/") for pattern in patterns if pattern != ".")
        if member or place == folder or not (folder / "pyproject.toml").exists():
            locked = [name for name in _TOOLS if (place / f"{name}.lock").exists()]
            if named := locked or [name for name in ("uv", "poetry") if name in settings]:
                return named[0], place
    # A library may commit no lock file, and leave its tests' packages to uv's default group.
    has_dev_group = "dev" in table(toml_of(folder / "pyproject.toml"), "dependency-groups")
    uses_uv = has_dev_group and any(re.search(r"\buv (run|sync)\b", text) for text in ci.texts(top))
    return "uv" if uses_uv else "", folder


class Project:
    """What decides a Python project's environment."""

    def __init__(
        self, folder: Path, top: Path, files: Mapping[str, str], others: Sequence[Path], python: str
    ) -> None:
        """`files` has the hash of each file. `others` are the folders of all projects.

        `python` is the version that will run the tests, as in 3.11.
        """
        self.folder = folder
        self._top = top
        self._files = files
        self.metadata = Metadata(folder)
        self.tox = tox.read(folder, python)
        job = ci.testing_job(top) if folder == top else None
        self.requirements = declared(self.metadata, self.tox, job.commands if job else ())
        self.tool, self.root = tool_of(folder, top)
        self.lock = self.root / f"{self.tool}.lock"
        everyone = [*(Metadata(other) for other in others if other != folder), self.metadata]
        self.provided = {one.name: one for one in everyone if one.name}

    @property
    def installable(self) -> bool:
        settings = self.metadata.settings
        uv = table(settings, "tool", "uv")
        poetry = table(settings, "tool", "poetry")
        if uv.get("package") is False or poetry.get("package-mode") is False:
            return False
        return bool(self.metadata.name) or (self.folder / "setup.py").exists()

    @cached_property
    def siblings(self) -> list[Metadata]:
        """The repository's other projects that this one needs, directly or through each other."""
        found: list[Metadata] = []
        names = [*self.requirements.to_run, *self.requirements.to_test]
        for name in names:  # it grows with what each sibling needs
            sibling = self.provided.get(name_of(name))
            if sibling and sibling is not self.metadata and sibling not in found:
                found.append(sibling)
                names += sibling.dependencies
        return found

    @property
    def has_own_sources(self) -> bool:
        """Whether its tool takes packages from places that pip doesn't know."""
        settings = table(toml_of(self.root / "pyproject.toml"), "tool")
        routed = {normalised(name) for name in table(settings, "uv", "sources")}
        for package in self._locked:
            if {"git", "url", "path"} & {*package, *table(package, "source")}:
                routed.add(normalised(str(package.get("name"))))
        indexes = any(key in table(settings, tool) for tool, key in _SOURCES)
        return indexes or bool(routed - set(self.provided))

    def locked_versions(self) -> list[str]:
        """As constraints for pip. A name that is locked at several versions takes any of them."""
        versions: dict[str, list[str]] = {}
        for package in self._locked:
            name = normalised(str(package.get("name")))
            if name not in self.provided and "version" in package:
                versions.setdefault(name, []).append(package["version"])
        return [f"{name}=={only[0]}" for name, only in versions.items() if len(set(only)) == 1]

    @cached_property
    def _locked(self) -> list[dict[str, Any]]:
        packages = toml_of(self.lock).get("package")
        return [table(package) for package in packages] if isinstance(packages, list) else []

    @cached_property
    def dependency_inputs(self) -> str:
        """Identifies all that decides which packages are installed."""
        needs = self.requirements
        constraints = re.findall(r'(?m)^-c "(.*)"', "\n".join([*needs.to_run, *needs.to_test]))
        files = [self.lock, self.root / ".python-version", *map(Path, constraints)]
        return digest(needs, [one.dependencies for one in self.siblings], *map(text_of, files))

    @cached_property
    def build_inputs(self) -> str:
        """Identifies all that decides the metadata of the project and its siblings."""
        others = self.provided.values() if self.tool else self.siblings
        return digest(
            [self._build_settings(one) for one in dict.fromkeys([self.metadata, *others])]
        )

    def _build_settings(self, metadata: Metadata) -> list[object]:
        settings = metadata.settings
        project = {k: v for k, v in table(settings, "project").items() if k not in _DESCRIPTIVE}
        tools = {k: v for k, v in table(settings, "tool").items() if _BUILD_TOOLS.match(k)}
        scripts = (text_of(metadata.folder / name) for name in ("setup.py", "setup.cfg"))
        lines = [line for text in scripts for line in text.splitlines() if " :: " not in line]
        # An editable install may list the top-level modules by name.
        own = self._files_in(metadata.folder)
        modules = [name for name in own if re.fullmatch(r"(src/)?\w+(/__init__)?\.py", name)]
        if "version" not in project:
            files = (name for name in own if name.count("/") < 4 and _VERSION_FILE.fullmatch(name))
            texts = (text_of(metadata.folder / name) for name in files)
            lines += [line for text in texts for line in _VERSION_LINE.findall(text)]
        return [project, tools, settings.get("build-system"), lines, modules]

    def _files_in(self, folder: Path) -> list[str]:
        start = "" if folder == self._top else f"{folder.relative_to(self._top)}/"
        return [name.removeprefix(start) for name in self._files if name.startswith(start)]

    def source_inputs(self, generated: Sequence[str]) -> str:
        """Identifies the files from which a build may have made the `generated` ones."""
        made = [name for name in generated if not _BOOKKEEPING.search(name)]
        sources = [name for name in self._files if not _NOT_BUILT.search(name)]
        if not made:  # a compiler may still have written to the virtualenv
            sources = [name for name in sources if _NATIVE.search(name)]
        elif all(_COMPILED.search(name) for name in made):
            sources = [name for name in sources if not name.endswith((".py", ".pyi"))]
        return digest([(name, self._files[name]) for name in sources])
