"""Getting a commit ready for its tests. Everything is written inside the loop's own folder."""

import asyncio
import json
import os
import re
import shutil
import sys
from pathlib import Path

from ronde.model.errors import CannotSee
from ronde.text.clean import one_line, tail
from ronde.watches.base import digest
from ronde.watches.tests.requirements import declared
from ronde.watches.tests.results import Results
from ronde.watches.tests.runners import package_json, text_of
from ronde.watches.tests.runners.base import PROBES, Run, Runner
from ronde.watches.tests.runners.cargo import Cargo
from ronde.watches.tests.runners.python import Pytest, Python
from ronde.watches.tests.shell import Shell, require_network
from ronde.watches.tests.source import Source

_INSTALLERS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci --prefer-offline --no-audit --no-fund",
    "package.json": "npm install --prefer-offline --no-audit --no-fund --no-package-lock",
}
_VIRTUALENVS = (".venv", "venv", "env", ".env")
_PYTHON_PROBES = ("sitecustomize.py", "ronde_pytest.py", "ronde_unittest.py", "ronde_report.py")
_LACKING = re.compile(r"No module named|PackageNotFoundError|fixture '\w+' not found")


def describe(runner: Runner, source: Source) -> str:
    """The set-up that ronde would choose, in words."""
    if isinstance(runner, Python):
        virtualenv = own_virtualenv(source)
        base = f"the packages of {virtualenv.name}" if virtualenv else "the Python on PATH"
        return f"a private virtualenv over {base}, plus declared dependencies that it lacks"
    return (source.project and _installer(source.project)) or "none"


def own_virtualenv(source: Source) -> Path | None:
    folders = [source.project, source.checkout]
    places = (folder / name for folder in folders if folder for name in _VIRTUALENVS)
    return next((place for place in places if os.access(place / "bin/python", os.X_OK)), None)


def _installer(folder: Path) -> str:
    if not package_json(folder, "dependencies", "devDependencies") and (
        '"workspaces"' not in text_of(folder / "package.json")
    ):
        return ""
    return next(command for file, command in _INSTALLERS.items() if (folder / file).exists())


class Setup:
    """Go, cargo and Maven fetch what they need by themselves; node's packages are installed."""

    def __init__(self, shell: Shell, runner: Runner, source: Source, clone: Path) -> None:
        self._shell = shell
        self._runner = runner
        self._source = source
        self._clone = clone
        self._work = clone.parent

    @staticmethod
    def of(shell: Shell, runner: Runner, source: Source, clone: Path) -> "Setup":
        return (PythonSetup if isinstance(runner, Python) else Setup)(shell, runner, source, clone)

    async def open(self) -> None:
        """Once for each look that runs tests."""
        self._shell.prepend("PATH", self._shell.folder / "node_modules/.bin")
        if isinstance(self._runner, Cargo):  # kept between commits, and never the user's own
            self._shell.env |= {"CARGO_TARGET_DIR": str(self._work / "target")}
            self._shell.env |= {"CARGO_TERM_QUIET": "false"}

    def enter(self) -> None:
        """After each checkout, whoever installs."""

    async def install(self) -> tuple[int, str]:
        """After each checkout, unless --setup replaces it."""
        folder = self._shell.folder
        stamp = folder / "node_modules/.ronde"
        wanted = digest(*(text_of(folder / file) for file in _INSTALLERS))
        if not (command := _installer(folder)) or text_of(stamp) == wanted:
            return 0, ""
        stamp.unlink(missing_ok=True)
        code, output = await self._shell.run(command, "the set-up")
        if not code and stamp.parent.is_dir():
            stamp.write_text(wanted)
        return code, output

    def for_run(self, command: str, run: Run) -> tuple[str, dict[str, str]]:
        return command, {}

    async def repair(self, results: Results) -> bool:
        """Whether it installed something that these results lacked."""
        return False


class PythonSetup(Setup):
    """Borrows the user's packages, and installs only when a run shows that some are missing."""

    async def open(self) -> None:
        shell, probes = self._shell, self._work / "probes"
        self._overlay = self._work / "python"
        self._tried: set[tuple[str, ...]] = set()
        probes.mkdir(exist_ok=True)
        for name in _PYTHON_PROBES:
            await asyncio.to_thread(shutil.copyfile, PROBES / name, probes / name)
        folders = (self._source.checkout or "", self._clone, shell.folder)
        (probes / "folders").write_bytes(b"\0".join(map(os.fsencode, folders)))
        shell.env["PYTHONDONTWRITEBYTECODE"] = "1"
        script = [str(PROBES / "overlay.py"), str(self._overlay), str(probes)]
        code, output = await shell.run([self._python(), "-EB", *script], "the set-up")
        if code:
            raise CannotSee(
                f"cannot make a virtualenv with {self._python()}: {one_line(tail(output, 2))}",
                remedy="Check that this Python runs, and is 3.8 or newer.",
            )
        if virtualenv := own_virtualenv(self._source):
            shell.prepend("PATH", virtualenv / "bin")
        shell.prepend("PATH", self._overlay / "bin")
        shell.prepend("PYTHONPATH", probes)
        shell.env["VIRTUAL_ENV"] = shell.env["UV_PROJECT_ENVIRONMENT"] = str(self._overlay)

    def _python(self) -> str:
        if virtualenv := own_virtualenv(self._source):
            return str(virtualenv / "bin/python")
        path = self._shell.env.get("PATH", "")
        command = self._runner.command
        if isinstance(self._runner, Pytest) and "python" not in command:
            script = text_of(Path(shutil.which("pytest", path=path) or os.devnull))
            named = re.match(r"#!(?:/bin/sh\n'''exec' [\"']?)?(/[^\n\"']*/python[\d.]*)", script)
            if named:
                return named[1]
        names = [*re.findall(r"(?<!\S)python[\d.]*(?!\S)", command), "python3", "python"]
        return next(filter(None, (shutil.which(name, path=path) for name in names)), sys.executable)

    def enter(self) -> None:
        """A command may name the virtualenv, as in `.venv/bin/pytest`."""
        virtualenv = own_virtualenv(self._source)
        if virtualenv and self._source.checkout:
            link = self._clone / virtualenv.relative_to(self._source.checkout)
            if link.parent.is_dir() and not os.path.lexists(link):
                link.symlink_to(self._overlay)

    async def install(self) -> tuple[int, str]:
        if (self._overlay / "installed").exists():  # perhaps another commit's versions
            self._tried.clear()
            await self._add(declared(self._shell.folder).to_run, needed=True)
        return 0, ""

    def for_run(self, command: str, run: Run) -> tuple[str, dict[str, str]]:
        env = {"RONDE_REPORT": str(run.report), "RONDE_PROBES": str(self._work / "probes")}
        if run.only:
            selection = self._work / "only.json"
            selection.write_text(json.dumps(run.only))
            env["RONDE_ONLY"] = str(selection)
        return re.sub(r"\bPYTHONPATH=", 'PYTHONPATH="$RONDE_PROBES":', command), env

    async def repair(self, results: Results) -> bool:
        if results.green:
            return False
        failures = [*results.broken.values(), *results.failed.values()]
        needs = declared(self._shell.folder)
        if results.ran and not any(_LACKING.search(failure.message) for failure in failures):
            return await self._add(needs.to_run, needed=False)
        runner = ("pytest",) if isinstance(self._runner, Pytest) and not results.complete else ()
        added = await self._add((*needs.to_run, *runner), needed=True)
        added |= await self._add(needs.to_test, needed=False)
        if any("PackageNotFoundError" in failure.message for failure in failures):
            added |= await self._pip(("--no-deps", "--editable", "."), needed=False)
        return added

    async def _add(self, requirements: tuple[str, ...], *, needed: bool) -> bool:
        if not requirements or requirements in self._tried:
            return False
        self._tried.add(requirements)
        check = [str(self._overlay / "bin/python"), str(PROBES / "missing.py")]
        _, output = await self._shell.run(check, "the set-up", stdin="\n".join(requirements))
        missing = tuple(line for line in output.splitlines() if line in requirements)
        return bool(missing) and await self._pip(("--", *missing), needed=needed)

    async def _pip(self, arguments: tuple[str, ...], *, needed: bool) -> bool:
        if arguments in self._tried:
            return False
        self._tried.add(arguments)
        python = str(self._overlay / "bin/python")
        options = ["--disable-pip-version-check", "--no-input", "--no-user", "--retries=1"]
        install = [python, "-m", "pip", "install", *options, *arguments]
        code, output = await self._shell.run(install, "the set-up")
        if "No module named pip" in output:
            await self._shell.run([python, "-m", "ensurepip"], "the set-up")
            code, output = await self._shell.run(install, "the set-up")
        if not code:
            (self._overlay / "installed").touch()
        elif needed:
            require_network(output)
        return not code
