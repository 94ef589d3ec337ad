"""What a Python project says that it needs, wherever it says so."""

import ast
import configparser
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from ronde.watches.tests.files import strings, table, text_of, toml_of
from ronde.watches.tests.installs.tox import ToxSettings

_FOR_TESTS = ("test", "tests", "testing")
_FILES = ("*requirements*{}*.txt", "{}*requirements.txt", "requirements/{}*.txt")
_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)\s*($|[\[(<>=!~;@])")
_WORD = r"""\w[\w-]*(?:==[\w.]+)?|["']\w[\w<>=!~.,\[\]-]*["']"""  # a requirement, in a shell
_INCLUDE = re.compile(r"(-r|--requirement|-c|--constraint)[ =]*(.+)")


class Requirements(Struct, frozen=True):
    """What to install. Requirements are lines of a requirements file."""

    to_run: list[str]
    to_test: list[str]  # with those of the extras and groups
    extras: list[str]
    groups: list[str]
    named_by_ci: list[str]  # those that its job installs by name, beside pytest


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    """Empty for an option, a path or a URL."""
    found = _NAME.match(requirement)
    return normalised(found[1]) if found else ""


class Metadata:
    """One project's name, dependencies, extras and groups, read without running anything."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = toml_of(folder / "pyproject.toml")
        project = table(self.settings, "project")
        tool = table(self.settings, "tool")
        old = _from_setup_cfg(folder) | _from_setup_py(folder)
        name = project.get("name") or table(tool, "poetry").get("name") or old.get("name")
        self.name = normalised(name) if isinstance(name, str) else ""
        self.dependencies = [
            *strings(project.get("dependencies")),
            *strings(old.get("install_requires")),
            *_poetry_names(table(tool, "poetry", "dependencies")),
        ]
        self.tests_require = strings(old.get("tests_require"))
        self.extras = table(old, "extras_require") | table(project, "optional-dependencies")
        self.groups = (
            {"dev": strings(table(tool, "uv").get("dev-dependencies"))}
            | _poetry_groups(table(tool, "poetry"))
            | table(tool, "pdm", "dev-dependencies")
            | table(self.settings, "dependency-groups")
        )
        hatch = table(tool, "hatch", "envs")
        environment = hatch.get("hatch-test") or hatch.get("test") or hatch.get("default")
        for key in ("dependencies", "extra-dependencies"):
            self.tests_require += strings(table(environment).get(key))

    def expanded(self, lists: list[Any]) -> list[str]:
        """The requirements in those lists, and in the groups and own extras that they name."""
        found: list[str] = []
        waiting = list(lists)
        for entries in waiting:  # it grows as lists name other lists
            for entry in entries if isinstance(entries, list) else ():
                named = []
                if not isinstance(entry, str):
                    named = [self.groups.get(str(table(entry).get("include-group")))]
                elif self.name and name_of(entry) == self.name:
                    named = [self.extras.get(extra) for extra in _extras_in(entry)]
                else:
                    found.append(entry)
                waiting += [other for other in named if other not in waiting]
        return found


def declared(metadata: Metadata, tox: ToxSettings, ci: Iterable[str]) -> Requirements:
    """`ci` holds the commands of the CI job that runs the tests."""
    folder = metadata.folder
    asked_extras, asked_groups, named_by_ci = _asked_by(ci, metadata)
    extras = [n for n in metadata.extras if n in (*_FOR_TESTS, *tox.extras, *asked_extras)]
    groups = [n for n in metadata.groups if n in (*_FOR_TESTS, *tox.groups, *asked_groups)]
    lines = _included(tox.deps, folder, set()) or _first_file(folder, "test")
    lines += [*_listed(folder / "tests/requirements.txt", set()), *metadata.tests_require]
    if not lines and not {*extras, *groups}.intersection((*_FOR_TESTS, *tox.extras, *tox.groups)):
        extras += ["dev"] if "dev" in metadata.extras else []
        groups += ["dev"] if metadata.groups.get("dev") else []
        lines = _first_file(folder, "dev")
    lists = [*(metadata.extras[name] for name in extras), *(metadata.groups[n] for n in groups)]
    to_run = [*_listed(folder / "requirements.txt", set()), *metadata.dependencies]
    to_test = metadata.expanded([*lists, lines, named_by_ci])
    return Requirements(
        _unique(to_run), _unique(to_test), _unique(extras), _unique(groups), named_by_ci
    )


def _asked_by(commands: Iterable[str], metadata: Metadata) -> tuple[list[str], ...]:
    """The extras and the groups that these commands install, and the packages beside pytest."""
    extras: list[str] = []
    groups: list[str] = []
    packages: list[str] = []
    for command in commands:
        if not re.search(r"\b(pip3?|uv|poetry|pdm)\b.* (install|sync|run)\b", command):
            continue
        extras += metadata.extras if "--all-extras" in command else []
        for names in re.findall(r"(?:\.\[|--extras?[ =]| -E )([\w, -]+(?=\])|[\w,-]+)", command):
            extras += re.split(r"[, ]+", names)
        for names in re.findall(r"(?:--group[ =]|--with[ =]| -G ?)([\w,-]+)", command):
            groups += names.split(",")
        plain = re.search(rf"pip3? install((?: +(?:-U|--upgrade|{_WORD}))+)$", command)
        if plain and "pytest" in plain[1]:
            words = (word.strip("\"'") for word in plain[1].split())
            packages += [word for word in words if name_of(word) not in ("", "pip")]
    return extras, groups, packages


def _unique(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))


def _extras_in(requirement: str) -> list[str]:
    return re.findall(r"[\w.-]+", "".join(re.findall(r"\[(.*?)\]", requirement)[:1]))


def _first_file(folder: Path, purpose: str) -> list[str]:
    """Files with longer names tend to pin other versions of the same packages."""
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern.format(purpose)))
    return _listed(min(files, key=lambda file: len(file.name)), set()) if files else []


def _listed(file: Path, seen: set[Path]) -> list[str]:
    if file.resolve() in seen:
        return []
    seen.add(file.resolve())
    return _included(text_of(file).replace("\\\n", " ").splitlines(), file.parent, seen)


def _included(lines: Iterable[str], folder: Path, seen: set[Path]) -> list[str]:
    """Hashes are dropped, since pip can't install the project itself beside them."""
    found: list[str] = []
    for line in lines:
        line = re.split(r"(?:^|\s)#|\s--hash|--require-hashes", line)[0].strip()
        if not (other := _INCLUDE.fullmatch(line)) or "://" in line:
            found += [line] if line else []
        elif other[1] in ("-r", "--requirement"):
            found += _listed(folder / other[2], seen)
        else:
            found.append(f'-c "{folder / other[2]}"')
    return found


def _poetry_names(versions: dict[str, Any]) -> list[str]:
    """Without their versions, which are in Poetry's own notation."""
    wanted = (name for name in versions if not table(versions[name]).get("optional"))
    return [name for name in wanted if name != "python"]


def _poetry_groups(poetry: dict[str, Any]) -> dict[str, list[str]]:
    groups = {name: table(poetry, "group", name, "dependencies") for name in table(poetry, "group")}
    if old := table(poetry, "dev-dependencies"):
        groups["dev"] = old | groups.get("dev", {})
    return {name: _poetry_names(versions) for name, versions in groups.items()}


def _from_setup_cfg(folder: Path) -> dict[str, Any]:
    settings = configparser.ConfigParser(interpolation=None)
    try:
        settings.read_string(text_of(folder / "setup.cfg"))
    except configparser.Error:
        return {}

    def lines(section: str, key: str) -> list[str]:
        text = settings.get(section, key, fallback="")
        return [] if text.startswith("file:") else _included(text.splitlines(), folder, set())

    extras = "options.extras_require"
    names = settings.options(extras) if settings.has_section(extras) else ()
    return {
        "name": settings.get("metadata", "name", fallback=""),
        "install_requires": lines("options", "install_requires"),
        "tests_require": lines("options", "tests_require"),
        "extras_require": {name: lines(extras, name) for name in names},
    }


def _from_setup_py(folder: Path) -> dict[str, Any]:
    """The arguments of `setup()` that are written out, there or in a variable."""
    try:
        nodes = list(ast.walk(ast.parse(text_of(folder / "setup.py"))))
    except (SyntaxError, ValueError):
        return {}
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    variables = {ast.unparse(node.targets[0]): node.value for node in assignments}

    def value_of(node: ast.expr | None, depth: int = 0) -> Any:
        if isinstance(node, ast.Name) and depth < 5:
            return value_of(variables.get(node.id), depth + 1)
        if isinstance(node, ast.List | ast.Tuple):
            return [value_of(item, depth) for item in node.elts]
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            return {str(value_of(key, depth)): value_of(item, depth) for key, item in pairs}
        return node.value if isinstance(node, ast.Constant) else None

    calls = (node for node in nodes if isinstance(node, ast.Call))
    setups = (call for call in calls if ast.unparse(call.func).endswith("setup"))
    return {str(one.arg): value_of(one.value) for call in setups for one in call.keywords}
