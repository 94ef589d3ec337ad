"""A Python project's set-up: a real install in a private virtualenv, kept while it is current."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from ronde.model.errors import CannotSee
from ronde.text.clean import one_line, tail
from ronde.watches.base import digest
from ronde.watches.tests.clone import Clone
from ronde.watches.tests.files import text_of
from ronde.watches.tests.installs import methods, probes
from ronde.watches.tests.installs.base import Setup, missing_tool
from ronde.watches.tests.installs.methods import Method
from ronde.watches.tests.installs.project import PACKAGING_FILES, Project, tool_of
from ronde.watches.tests.installs.virtualenv import (
    Stamp,
    Virtualenv,
    base_python,
    copy_files,
    own_virtualenv,
)
from ronde.watches.tests.results import FailureDetail
from ronde.watches.tests.runners.base import PROBES, TestRunner
from ronde.watches.tests.runners.python import Pytest, Tox
from ronde.watches.tests.shell import Shell, download_failed, no_network
from ronde.watches.tests.source import Source

_MAKES_VIRTUALENV = re.compile(r"(-m|uv) venv|virtualenv")
_NO_VERSION = re.compile(r"No matching distribution|ResolutionImpossible")
# tox sets these for its own ends.
_NOT_FROM_TOX = re.compile(r"PATH|HOME|VIRTUAL_ENV|PYTHONPATH|PYTHONDONTWRITEBYTECODE|COVERAGE_\w+")


def describe(source: Source) -> str:
    if source.project and source.checkout and (tool := tool_of(source.project, source.checkout)[0]):
        return f"{tool}, in a private virtualenv"
    return "the project and what its tests need, in a private virtualenv"


def _matches(stamp: Stamp, project: Project, inputs: str) -> bool:
    return stamp.inputs == inputs and stamp.sources == project.source_inputs(stamp.generated)


class PythonSetup(Setup):
    """Installs each commit by the first method that works, unless an install is still current."""

    def __init__(self, shell: Shell, source: Source, clone: Clone, own_setup: str) -> None:
        super().__init__(shell, source, clone, own_setup)
        self._probes = self._work / "probes"
        self._virtualenvs = self._work / "virtualenvs"
        self._own = own_virtualenv(source)
        self._last_slot = self._virtualenvs / "last"  # names the one in use
        self._current = self._virtualenvs
        self._projects: list[Path] = []  # the folders of the project and its siblings
        self._checked: set[str] = set()  # slots whose base Python was looked at in this look
        self._fresh: set[str] = set()  # slots that were installed in this look
        self._from_tox: dict[str, str] = {}
        self._tool = ""
        self._version = ""  # of the base Python
        probes.install(self._probes)
        shutil.rmtree(self._work / "python", ignore_errors=True)  # 0.1.0's one virtualenv

    async def install(self, runner: TestRunner) -> FailureDetail | None:
        project, choices, inputs = await self._plan(runner)
        self._tool = project.tool if self._has(project.tool) else ""
        self._projects = [project.folder, *(one.folder for one in project.siblings)]
        self._from_tox = {} if isinstance(runner, Tox) else project.tox.variables
        await asyncio.to_thread(probes.drop_stale_bytecode, self._work, self._clone.root)
        for method in choices:
            if await self._can_serve(method, project, runner, inputs):
                await self._finish(method, runner)
                return None
        await asyncio.to_thread(self._keep_spare)
        offline = False
        failure = None
        for method in choices:
            code, output = await self._try(method, runner)
            if not code:
                await self._record(method, project, inputs, offline=offline)
                await self._finish(method, runner)
                return None
            offline = offline or download_failed(output)
            failure = failure or FailureDetail.of_exit("The set-up", code, output)
        self._use(choices[-1].slot, runner)
        if offline:
            raise no_network()
        if project.has_own_sources and project.tool and not self._tool:
            raise missing_tool(project.tool)
        return failure

    async def reuse(self, runner: TestRunner) -> FailureDetail | None:
        await asyncio.to_thread(probes.drop_stale_bytecode, self._work, self._clone.root)
        slot = text_of(self._last_slot)
        if not Virtualenv(self._virtualenvs / slot).exists:
            return FailureDetail("Nothing is installed.")
        self._use(slot, runner)
        return None

    async def is_current(self, runner: TestRunner) -> bool:
        project, _, inputs = await self._plan(runner)
        return _matches(Virtualenv(self._current).stamp, project, inputs)

    def variables(self) -> dict[str, str]:
        given = self._shell.env
        from_tox = {
            name: value
            for name, value in self._from_tox.items()
            if name not in given and not _NOT_FROM_TOX.fullmatch(name)
        }
        probed = {
            "PYTHONPATH": self._search_path("PYTHONPATH", self._probes),
            "RONDE_PROBES": str(self._probes),
            "RONDE_PASSED": " ".join(self._shell.passed),
        }
        return from_tox | self._activated(self._current) | probed

    def forget_unlocked(self) -> None:
        for folder in self._virtualenvs.glob("*-*"):
            if folder.name not in self._checked:
                shutil.rmtree(folder, ignore_errors=True)

    def reproduction(self, command: str, setup: str) -> list[str]:
        own = self._own
        if own and not (own / "bin/pip").exists() and self._has("uv"):
            setup = re.sub(r"(?<!uv )\b(python3? -m )?pip3? install", "uv pip install", setup)
        steps = [f". {shlex.quote(str(own / 'bin/activate'))}"] if own else []
        steps += {"poetry": ["poetry install"], "pdm": ["pdm sync"]}.get(self._tool, [])
        if self._tool and re.match(r"pytest|python", command):
            command = f"{self._tool} run {command}"
        elif re.match(r"pytest|python", command):  # as here, it need not be installed
            path = "src:." if (self._shell.folder / "src").is_dir() else "."
            command = f"PYTHONPATH={path} {command}"
        return [*steps, *super().reproduction(command, setup)]

    def _has(self, program: str) -> bool:
        return bool(program and shutil.which(program, path=self._shell.env.get("PATH")))

    async def _plan(self, runner: TestRunner) -> tuple[Project, list[Method], str]:
        """The project as checked out, the ways to install it, and a digest of their inputs."""
        files = await self._clone.files()
        others = await self._clone.projects(*PACKAGING_FILES)
        self._version = self._version or await self._ask_version(runner)
        project = Project(self._shell.folder, self._clone.root, files, others, self._version)
        choices = self._methods(project, runner)
        slots = [method.slot for method in choices]
        return project, choices, digest(project.dependency_inputs, project.build_inputs, slots)

    def _keep_spare(self) -> None:
        probes.drop_stale_bytecode(self._work, self._virtualenvs)  # also that of deleted ones
        bytecode = probes.bytecode_of(self._work, self._virtualenvs)
        self.spare.before_install([self._virtualenvs, bytecode], self._clone.commit)

    def _methods(self, project: Project, runner: TestRunner) -> list[Method]:
        own_tool = [methods.with_own_tool(project)] if self._has(project.tool) else []
        if isinstance(runner, Tox):
            return [*own_tool, methods.only("" if self._has("tox") else "tox")]
        # tox would leave out what CI or the user's virtualenv has, and seek a sibling on an index.
        extra = self._own or project.requirements.named_by_ci
        plain = not (project.tool or extra or project.siblings)
        if plain and project.tox.commands and self._has("tox"):
            own_tool = [methods.with_tox(project)]
        needs_pytest = isinstance(runner, Pytest) and not self._base(runner)[1]
        return [*own_tool, *methods.with_pip(project, ["pytest"] if needs_pytest else [])]

    def _base(self, runner: TestRunner) -> tuple[str, list[str]]:
        return base_python(self._source, runner, self._shell.env.get("PATH", ""))

    async def _ask_version(self, runner: TestRunner) -> str:
        command = [
            self._base(runner)[0],
            "-ISc",
            "import sys; print('%d.%d' % sys.version_info[:2])",
        ]
        _, output = await self._shell.run(command, "the set-up")
        return output.strip()

    async def _can_serve(
        self, method: Method, project: Project, runner: TestRunner, inputs: str
    ) -> bool:
        virtualenv = Virtualenv(self._virtualenvs / method.slot)
        stamp = virtualenv.stamp
        if not _matches(stamp, project, inputs):
            return False
        if stamp.offline and method.slot not in self._fresh:
            return False
        await self._create(method, runner)  # which starts afresh if the user's Python has changed
        return virtualenv.stamp == stamp

    async def _create(self, method: Method, runner: TestRunner) -> None:
        folder = self._virtualenvs / method.slot
        if method.slot in self._checked:
            return
        if not self._checked and not folder.exists():
            # Versions that were chosen on another day would make this commit look guilty.
            self.forget_unlocked()
        self._checked.add(method.slot)
        if not method.layered and (Virtualenv(folder).exists or method.command[0] == "tox"):
            return
        python, left_alone = self._base(runner)
        script = [str(PROBES / "overlay.py"), str(folder), str(self._probes), *left_alone]
        plain = ["-m", "venv", "--clear", "--without-pip", str(folder)]
        command = [python, "-EB", *(script if method.layered else plain)]
        code, output = await self._shell.run(command, "the set-up")
        if code:
            raise CannotSee(
                f"cannot make a virtualenv with {python}: {one_line(tail(output, 2))}",
                remedy="Check that this Python runs, and is 3.8 or newer.",
            )

    async def _try(self, method: Method, runner: TestRunner) -> tuple[int, str]:
        folder = self._virtualenvs / method.slot
        await self._create(method, runner)
        Virtualenv(folder).forget()
        if not method.command:
            return 0, ""
        command = list(method.command)
        if method.layered:
            for option, lines in (("-r", method.requirements), ("-c", method.constraints)):
                file = folder / f"pip{option}.txt"
                file.write_text("\n".join(lines))
                command += [option, str(file)]
        elif command[0] == "tox":
            command.append(str(folder))
        self._point_probes(folder, ())
        variables = self._activated(folder)
        code, output = await self._shell.run(command, "the set-up", env=variables)
        if code and method.layered and _NO_VERSION.search(output) and not download_failed(output):
            # pip takes an index that is down for an empty one, and says so only if it is verbose.
            code, verbose = await self._shell.run([*command, "-vv"], "the set-up", env=variables)
            output = verbose if download_failed(verbose) else output
        await asyncio.to_thread(probes.drop_stale_bytecode, self._work, folder)
        lacks_runner = isinstance(runner, Pytest) and not (folder / "bin/pytest").exists()
        if not code and lacks_runner and not method.layered:
            return 1, f"{command[0]} did not install pytest."
        return code, output

    async def _record(
        self, method: Method, project: Project, inputs: str, *, offline: bool
    ) -> None:
        if offline and self._source.checkout:  # written by a build, which could not run
            folders = {Path(name).parent for name in await self._clone.files()}
            names = [str(folder / "_version.py") for folder in folders]
            copy_files(names, self._source.checkout, self._clone.root)
        generated = await self._clone.untracked() if method.command else []
        stamp = Stamp(inputs, project.source_inputs(generated), generated, method.note, offline)
        virtualenv = Virtualenv(self._virtualenvs / method.slot)
        await asyncio.to_thread(virtualenv.record, stamp, self._clone.root)
        self._fresh.add(method.slot)

    async def _finish(self, method: Method, runner: TestRunner) -> None:
        self._use(method.slot, runner)
        if "-m pip" in f"{self._own_setup} {runner.command}":  # which the shim can't catch
            await self._shell.run("pip --version", "the set-up", env=self.variables())

    def _use(self, slot: str, runner: TestRunner) -> None:
        self._virtualenvs.mkdir(exist_ok=True)
        self._last_slot.unlink(missing_ok=True)  # the spare has a link to it
        self._last_slot.write_text(slot)
        virtualenv = Virtualenv(self._virtualenvs / slot)
        virtualenv.restore(self._clone.root)
        stamp = virtualenv.stamp
        self._current = virtualenv.folder
        self.note = stamp.note
        self.borrowed = digest(stamp.inputs, stamp.sources) if stamp.offline else ""
        self._point_probes(virtualenv.folder, self._projects)
        # A command may name the user's virtualenv, as in `.venv/bin/pytest`, or make its own.
        checkout = self._source.checkout
        makes_one = _MAKES_VIRTUALENV.search(f"{self._own_setup} {runner.command}")
        if self._own and checkout and not makes_one:
            link = self._clone.root / self._own.relative_to(checkout)
            if link.is_symlink():
                link.unlink()
            if link.parent.is_dir() and not os.path.lexists(link):
                link.symlink_to(virtualenv.folder)

    def _point_probes(self, virtualenv: Path, projects: Sequence[Path]) -> None:
        folders = (self._source.checkout or "", self._clone.root, virtualenv, *projects)
        probes.tell_folders(self._probes, folders)

    def _activated(self, virtualenv: Path) -> dict[str, str]:
        """The variables that make each tool use this virtualenv."""
        commands = [folder / "bin" for folder in (virtualenv, self._probes, self._own) if folder]
        return {
            "PATH": self._search_path("PATH", *commands),
            "VIRTUAL_ENV": str(virtualenv),
            "UV_PROJECT_ENVIRONMENT": str(virtualenv),
            "PDM_PYTHON": str(virtualenv / "bin/python"),
            "PDM_CHECK_UPDATE": "false",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
