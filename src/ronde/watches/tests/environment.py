"""The test environment: running the tests at any commit of the private clone."""

import asyncio
import glob
import os
import re
import shlex
import time
from collections.abc import Callable, Collection
from pathlib import Path

from ronde.model.errors import CannotSee
from ronde.model.times import exact
from ronde.text.clean import count, tail
from ronde.watches.context import Context
from ronde.watches.tests import ci, junit
from ronde.watches.tests.clone import Clone, short
from ronde.watches.tests.installs.node import NodeSetup
from ronde.watches.tests.installs.python import PythonSetup
from ronde.watches.tests.options import TestsOptions
from ronde.watches.tests.results import EVERYTHING, SUITE, FailureDetail, Results, is_scope
from ronde.watches.tests.runners import choose
from ronde.watches.tests.runners.base import Invocation, TestRunner
from ronde.watches.tests.runners.cargo import Cargo
from ronde.watches.tests.runners.python import Django, Pytest, Python, Unittest
from ronde.watches.tests.shell import Shell, TimedOut, download_failed, no_network
from ronde.watches.tests.source import Source

_CANNOT_START = (126, 127)
_IMPORT_ERROR = re.compile(r"\b(ImportError|ModuleNotFoundError|MODULE_NOT_FOUND)\b")
_BROKEN_PLUGIN = re.compile(r"PluginValidationError: Plugin '([\w.-]+)'")
_PYTEST_NAME = re.compile(r"\S+\.py::")


class TestEnvironment:
    """The clone, its set-up and its runner, for the length of one look."""

    def __init__(
        self,
        options: TestsOptions,
        clone: Clone,
        source: Source,
        shell: Shell,
        runner: TestRunner,
        redact: Callable[[str], str],
    ) -> None:
        self.clone = clone
        self.source = source
        self.runner = runner  # the tip's
        self.options = options
        self.former_names: dict[str, str] = {}  # a test with a new name is also run by its old one
        self.limit = options.timeout  # for each run
        setup = PythonSetup if isinstance(runner, Python) else NodeSetup
        self.setup = setup(shell, source, clone, options.setup or "")
        self._shell = shell
        self._redact = redact
        self._checked_out = ""  # the commit that the files are exactly at
        self._is_set_up = False
        self._reusing = False  # these files make do with the install that is in place
        self.installed = ""  # the commit whose own install that is, if it is whole
        self._borrowed: dict[str, str] = {}  # by commit: see Setup.borrowed

    @classmethod
    async def open(
        cls,
        options: TestsOptions,
        context: Context,
        clone: Clone,
        source: Source,
        tip: str,
        known_tests: Collection[str],
    ) -> "TestEnvironment":
        """Check out the tip, and choose its runner. Raises CannotSee."""
        await clone.check_out(tip)
        folder = clone.root / source.subfolder
        if not folder.is_dir():
            raise CannotSee(
                f"the branch has no folder {source.subfolder}",
                remedy="Watch a folder that is committed, or another --branch.",
            )
        if not (runner := choose(folder, options.run)):
            raise CannotSee(
                "found no tests for Python, node, go, cargo, Maven or Gradle",
                remedy=ci.suggestion(folder, clone.root, "")
                or 'Name the command, as in --run "make test".',
            )
        # Another of Python's runners would give the same tests other names.
        detected_python = type(runner) in (Python, Unittest, Django) and not options.run
        if detected_python and any(map(_PYTEST_NAME.match, known_tests)):
            runner = Pytest(Pytest.default)
        shell = Shell(context, folder, options.env, options.timeout)
        environment = cls(options, clone, source, shell, runner, context.redact)
        environment._checked_out = tip
        return environment

    async def test(self, commit: str, only: Collection[str] = (), install_of: str = "") -> Results:
        """Run the tests at a commit: all of them, or `only` these."""
        await self.move_to(commit, install_of)
        results = await self.test_files(only)
        self._borrowed[commit] = self.setup.borrowed
        return results

    async def has_stand_in(self) -> bool:
        """Whether the files that are checked out ask for another install than they get."""
        return self._reusing and not await self.setup.is_current(self._runner_here())

    async def test_with_spare(self, commit: str, only: Collection[str]) -> Results:
        """Run the tests with the install of an earlier commit. With none, no test runs."""
        spare = self.setup.spare
        if not spare.commit or not await self.clone.is_ancestor(spare.commit, commit):
            return Results()
        await self.start_from(commit)
        self._reusing = True
        with spare.in_place():
            return await self.test_files(only)

    async def move_to(self, commit: str, install_of: str = "") -> None:
        """The install of the commit `install_of`, if one is given, stands in for this one's."""
        reusing = install_of not in ("", commit)
        if reusing and install_of != self.installed:
            await self.move_to(install_of)
            await self._install(self._runner_here())
        if (commit, reusing) != (self._checked_out, self._reusing):
            await self.start_from(commit)
            self._checked_out = commit
            self._reusing = reusing

    async def start_from(self, commit: str) -> None:
        """Check out a commit whose files are about to be changed."""
        self._checked_out = ""
        self._is_set_up = False
        self._reusing = False
        await self.clone.check_out(commit)

    async def test_files(self, only: Collection[str] = ()) -> Results:
        """Run the tests on the files as they are now. Raises TimedOut for a set-up that hangs."""
        if not self._shell.folder.is_dir():
            return Results()
        runner = self._runner_here()
        if failure := await self._set_up(runner):
            return Results(broken={EVERYTHING: failure})
        names = {*only, *(self.former_names.get(name, name) for name in only)}
        whole = SUITE in names or self.options.junit or any(map(is_scope, names))
        report = self.clone.root.parent / "report"
        results = await self._run(
            runner, Invocation(self._shell.folder, report, () if whole else sorted(names))
        )
        for new, old in self.former_names.items():
            results.carry_over(old, new)
        return results

    def require_comparable(self, before: str, culprit: str) -> None:
        """Raises CannotSee if a failed download, and not the commit, may be what set them apart."""
        if self._borrowed.get(before, "") != self._borrowed.get(culprit, ""):
            raise no_network()

    def _runner_here(self) -> TestRunner:
        """A script of package.json may differ from commit to commit."""
        if isinstance(self.runner, Python):
            return self.runner
        runner = choose(self._shell.folder, self.options.run)
        return self.runner if not runner or isinstance(runner, Python) else runner

    async def _set_up(self, runner: TestRunner) -> FailureDetail | None:
        """Once for each checkout. Returns why it failed, if it did."""
        if self._is_set_up:
            return None
        own = self.options.setup
        try:
            failure = await (self.setup.reuse(runner) if self._reusing else self._install(runner))
        except CannotSee:
            if not own:  # which may be there for this very reason
                raise
        if own:
            code, output = await self._shell.run(own, "the set-up", env=self._variables())
            if code and download_failed(output):
                raise no_network()
            failure = FailureDetail.of_exit("The set-up", code, output) if code else None
        self._is_set_up = not failure
        return failure

    async def _install(self, runner: TestRunner) -> FailureDetail | None:
        self.installed = ""
        failure = await self.setup.install(runner)
        if not failure and not self.setup.borrowed:
            self.installed = self._checked_out
        return failure

    def _variables(self) -> dict[str, str]:
        # cargo's builds are kept between commits, and are never the user's own.
        target = self.clone.root.parent / "target"
        cargo = {"CARGO_TARGET_DIR": str(target), "CARGO_TERM_QUIET": "false"}
        return self.setup.variables() | (cargo if isinstance(self.runner, Cargo) else {})

    async def _run(self, runner: TestRunner, run: Invocation) -> Results:
        if self.options.junit:
            runner = TestRunner(runner.command)
        pattern = self.options.junit or runner.reports
        old_reports = await asyncio.to_thread(_reports, run.folder, pattern)
        variables = self._variables() | run.variables
        start = time.monotonic()
        try:
            code, output = await self._shell.run(
                runner.prepare(run), "the test run", env=variables, timeout=self.limit
            )
        except TimedOut as stop:
            code = None
            output = stop.output
        seconds = time.monotonic() - start
        try:
            results = await asyncio.to_thread(self._read, runner, run, output, old_reports)
        except ValueError as damage:
            if code == 0:
                raise CannotSee(f"no result: {damage}", remedy="Check --run.") from None
            results = Results()
        results.seconds = seconds
        if code is None:
            results.stop(FailureDetail.of(f"It was stopped after {exact(self.limit)}.", output))
        else:
            _add_exit_code(results, code, output, not pattern and runner.goes_by_exit_code(output))
        return results

    def _read(
        self, runner: TestRunner, run: Invocation, output: str, old_reports: set[tuple[Path, int]]
    ) -> Results:
        """Raises ValueError for a damaged report."""
        if pattern := self.options.junit or runner.reports:
            written = _reports(run.folder, pattern) - old_reports
            results = junit.read_reports(sorted(path for path, _ in written), run.folder)
        else:
            results = runner.read(run, output)
        if not self.options.env:
            return results
        # Names are stored, and a parametrised test may have a secret from --env in its name.
        return results.renamed(self._shell.passed_secrets.scrub)

    def no_result(self, commit: str, results: Results) -> CannotSee:
        """The error for a run in which no test passed, or which was stopped."""
        if results.timed_out:
            stop = TimedOut("the test run", self.options.timeout, "")
            stop.remedy += (
                f" The last one to start was {results.running}." if results.running else ""
            )
            return stop
        if self._borrowed.get(commit):
            return no_network()
        command = self.runner.command
        advice = ci.suggestion(self._shell.folder, self.clone.root, command)
        if failure := next(iter((results.broken | results.failed).values()), None):
            said = _gist(self._redact(failure.message)).replace(f"{self.clone.root}/", "")
            if plugin := _BROKEN_PLUGIN.search(failure.trace):
                without = shlex.quote(f"{command} -p no:{plugin[1]}")
                advice = f"A plugin does not fit this pytest. Add: --run {without}"
            advice = advice or "If the tests run for you, give --setup, --run or --env."
            remedy = f"{advice}\nIt said:\n{said}"
        elif pattern := self.options.junit:
            remedy = f"Check that the command writes {pattern}, with test cases in it."
        elif results.skipped:
            remedy = f"It skipped {count(len(results.skipped), 'test')}. {advice or 'Check --env.'}"
        else:
            remedy = f"It found no test to run. {advice or 'Check --run.'}"
        what = "no test passes with" if results.ran or results.skipped else "no result from"
        return CannotSee(f"{what} `{command}` at {short(commit)}", remedy=remedy, cause="no result")


def _gist(message: str) -> str:
    """Its last lines, or those from its last error on if a stack follows that."""
    errors = list(re.finditer(r"(?m)^\w*Error\b.*(\n.*){5}", message))
    return errors[-1][0] if errors else tail(message, 6)


def _add_exit_code(results: Results, code: int, output: str, stands_alone: bool) -> None:
    """The exit code stands for the suite if no test is named, and may show a broken run."""
    results.bad_exit = FailureDetail.of_exit("The command", code, output) if code else None
    silent = not (results.ran or results.broken or results.complete)
    if silent and code not in _CANNOT_START and stands_alone:
        if results.bad_exit:
            results.add_failure(SUITE, results.bad_exit)
        else:
            results.add_pass(SUITE)
    if results.bad_exit and not results.complete and (results.green or SUITE in results.failed):
        if not results.ran and download_failed(output) and not _IMPORT_ERROR.search(output):
            raise no_network()
        results.broken[EVERYTHING] = results.bad_exit


def _reports(folder: Path, pattern: str) -> set[tuple[Path, int]]:
    """The reports, each with the time of its last change, which tells a new one from an old."""
    if not pattern:
        return set()
    pattern = os.path.expanduser(pattern)
    if (folder / pattern).is_dir():
        pattern = os.path.join(pattern, "**/*.xml")
    paths = (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))
    return {(path, path.stat().st_ctime_ns) for path in paths if path.is_file()}
