"""Choosing the runner, from the user's command or from the project's files."""

import re
from pathlib import Path

from ronde.watches.tests import workspaces
from ronde.watches.tests.files import has, package_json, table, text_of
from ronde.watches.tests.runners import declared, scripts, steps
from ronde.watches.tests.runners.base import TestRunner
from ronde.watches.tests.runners.cargo import Cargo
from ronde.watches.tests.runners.go import Go
from ronde.watches.tests.runners.gradle import Gradle
from ronde.watches.tests.runners.javascript import Ava, Jest, Mocha, Node, Vitest, Wrapped
from ronde.watches.tests.runners.maven import Maven
from ronde.watches.tests.runners.python import Django, Pytest, Python, Tox, Unittest
from ronde.watches.tests.runners.workspace import Workspace

_KNOWN = (Tox, Pytest, Unittest, Django, Go, Cargo, Vitest, Jest, Mocha, Ava, Node, Maven, Gradle)
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml")
_PYTEST_FILES = ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
_TEST_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")
_PYTHON_TESTS = ("test_*.py", "*_test.py", "*/test_*.py", "*/*_test.py", "test*/*/test_*.py")
_PACKAGED_TESTS = ("src/*/tests/test_*.py", "*/tests/test_*.py", "*/*/tests/test_*.py")
_UNITTEST_FILES = ("test.py", "tests.py", "test*/__init__.py")
_NODE_TESTS = ("*.test.*js", "*/*.test.*js", "test/*js")


def choose(folder: Path | None, given: str | None) -> TestRunner | None:
    """`given` is the value of --run. `folder` is None for a project that isn't fetched yet."""
    command = (given or "").strip()
    if folder and not command:
        command = _detect(folder)
    if not command:
        return None
    written = scripts.expanded(folder, command, _leads_to_tests) if folder else command
    if folder and (workspace := _workspace(folder, command, written)):
        return workspace
    if known := next((runner for runner in _KNOWN if runner.called_by(written)), None):
        return known(written)
    python = "python" in command or (folder and _is_python(folder))
    if python:
        return Python(command)
    return Wrapped(command) if folder and has(folder, "package.json") else TestRunner(command)


def _leads_to_tests(command: str) -> bool:
    everywhere = scripts.for_every_member(steps.split(command)[-1])
    return everywhere or any(runner.called_by(command) for runner in _KNOWN)


def _workspace(folder: Path, command: str, written: str) -> Workspace | None:
    *first, last = steps.split(written)
    if not scripts.for_every_member(last):
        return None
    found = {one: choose(one, "npm test") for one in workspaces.members(folder) if _tested(one)}
    members = {str(one.relative_to(folder)): runner for one, runner in found.items() if runner}
    return Workspace(command, members, first) if members else None


def _detect(folder: Path) -> str:
    settings = "\n".join(text_of(folder / name) for name in _PYTEST_SETTINGS)
    needs_pytest = has(folder, *_PYTEST_FILES) or re.search(r"(?m)^\[(tool[.:])?pytest", settings)
    if not needs_pytest and (command := declared.unittest_command(folder)):
        return command
    if needs_pytest or re.search(r"py\.?test", settings):
        return declared.pytest_command(folder)
    if has(folder, "go.mod"):
        return Go.default
    if has(folder, "Cargo.toml"):
        return Cargo.default
    if has(folder, "pom.xml"):
        return Maven.default.replace("mvn", "./mvnw") if has(folder, "mvnw") else Maven.default
    return _detect_node(folder) or _detect_python(folder) or _detect_others(folder)


def _tested(folder: Path) -> bool:
    script = str(table(package_json(folder), "scripts").get("test", ""))
    return bool(script) and "no test specified" not in script


def _detect_node(folder: Path) -> str:
    if _tested(folder):
        return "npm test"
    package = package_json(folder)
    for runner in (Vitest, Jest, Mocha, Ava):
        name = runner.default.split()[0]
        if name in table(package, "dependencies") | table(package, "devDependencies"):
            return runner.default
    if any(map(_tested, workspaces.members(folder))):
        pnpm = has(folder, "pnpm-workspace.yaml")
        return "pnpm -r test" if pnpm else "npm test --workspaces --if-present"
    return ""


def _detect_python(folder: Path) -> str:
    if script := next((name for name in _TEST_SCRIPTS if has(folder, name)), ""):
        return f"python {script}"
    wants_pytest = any("pytest" in text_of(file) for file in folder.glob("*requirements*.txt"))
    if "django" in text_of(folder / "manage.py").lower() and not wants_pytest:
        return Django.default
    if has(folder, *_PYTHON_TESTS, *_PACKAGED_TESTS):
        return declared.pytest_command(folder)
    return Unittest.default if has(folder, *_UNITTEST_FILES) else ""


def _detect_others(folder: Path) -> str:
    if has(folder, "build.gradle*", "settings.gradle*"):
        return "./gradlew test" if has(folder, "gradlew") else Gradle.default
    return Node.default if has(folder, *_NODE_TESTS) else ""


def _is_python(folder: Path) -> bool:
    return has(folder, "pyproject.toml", "requirements*.txt", "*.py", *_PYTHON_TESTS)
