"""Running the tests at any commit of the private clone."""

import asyncio
import glob
import os
from collections.abc import Collection
from pathlib import Path

from ronde.model.errors import CannotSee
from ronde.model.spec import Spec
from ronde.text.clean import tail
from ronde.watches.context import Context
from ronde.watches.tests import junit, runners
from ronde.watches.tests.clone import Clone, short
from ronde.watches.tests.results import EVERYTHING, SUITE, Failure, Results
from ronde.watches.tests.runners.base import Run, Runner
from ronde.watches.tests.runners.python import Python
from ronde.watches.tests.runners.records import last_started
from ronde.watches.tests.setups import Setup
from ronde.watches.tests.shell import Shell, TimedOut, require_network
from ronde.watches.tests.source import Source
from ronde.watches.tests.virtualenv import PythonSetup

_CANNOT_START = (126, 127)


class Bench:
    """It lives for one look. The runner is the one that suits the tip."""

    def __init__(
        self, spec: Spec, clone: Clone, source: Source, shell: Shell, runner: Runner
    ) -> None:
        self.clone = clone
        self.source = source
        self.runner = runner
        self.spec = spec
        self._shell = shell
        setup = PythonSetup if isinstance(runner, Python) else Setup
        self._setup = setup(shell, runner, source, clone.root)
        self._at = ""  # the commit that the files are exactly at
        self._ready = False

    @classmethod
    async def open(
        cls, spec: Spec, context: Context, clone: Clone, source: Source, tip: str, timeout: float
    ) -> "Bench":
        await clone.check_out(tip)
        folder = clone.root / source.inside
        if not folder.is_dir():
            raise CannotSee(
                f"the branch has no folder {source.inside}",
                remedy="Watch a folder that is committed, or another --branch.",
            )
        if not (runner := runners.choose(folder, spec.text("run"))):
            raise CannotSee(
                "found no tests for pytest, go, cargo, jest, vitest, node or Maven",
                remedy='Name the command, as in --run "make test".',
            )
        bench = cls(spec, clone, source, Shell(context, folder, spec.many("env"), timeout), runner)
        await bench._setup.open()
        bench._at = tip
        return bench

    async def test(self, commit: str, only: Collection[str] = ()) -> Results:
        """Raises TimedOut."""
        if commit != self._at:
            await self.start_from(commit)
            self._at = commit
        return await self.test_files(only)

    async def start_from(self, commit: str) -> None:
        """Check out a commit whose files are about to be changed."""
        self._at, self._ready = "", False
        await self.clone.check_out(commit)

    async def test_files(self, only: Collection[str] = ()) -> Results:
        if not self._shell.folder.is_dir():
            return Results()
        own_setup = self.spec.text("setup")
        if not self._ready:
            self._setup.enter(own_setup)
            code, output = await (
                self._shell.run(own_setup, "the set-up") if own_setup else self._setup.install()
            )
            if code:
                require_network(output)
                return Results(broken={EVERYTHING: _stopped("The set-up", code, output)})
            self._ready = True
        names = () if SUITE in only or self.spec.text("junit") else sorted(only)
        run = Run(self._shell.folder, self.clone.root.parent / "report", names)
        results = await self._run(run)
        while not own_setup and await self._setup.repair(results):
            results = await self._run(run)
        return results

    async def _run(self, run: Run) -> Results:
        run.report.unlink(missing_ok=True)
        named = self.spec.text("junit")
        pattern = named or self.runner.reports
        old = await asyncio.to_thread(_reports, run.folder, pattern)
        command = self.runner.command if named else self.runner.instrumented(run)
        command, env = self._setup.for_run(command, run)
        try:
            code, output = await self._shell.run(command, "the test run", env=env)
        except TimedOut as failure:
            if isinstance(self.runner, Python) and (test := last_started(run.report)):
                failure.remedy += f" The last one to start was {test}."
            raise

        def read() -> Results:
            fresh = sorted(path for path, _ in _reports(run.folder, pattern) - old)
            try:
                if pattern:
                    results = junit.read_reports(fresh, run.folder)
                else:
                    results = self.runner.read(run, output)
            except ValueError as damage:
                if not code:
                    raise CannotSee(f"no result: {damage}", remedy="Check --run.") from None
                results = Results()
            return results.renamed(self._shell.given.scrub) if self.spec.many("env") else results

        results = await asyncio.to_thread(read)
        results.bad_exit = _stopped("The command", code, output) if code else None
        silent = not (results.ran or results.broken or results.complete or pattern)
        if silent and code not in _CANNOT_START and self.runner.goes_by_exit_code(output):
            if results.bad_exit:
                results.add_failure(SUITE, results.bad_exit)
            else:
                results.add_pass(SUITE)
        if results.bad_exit and not results.complete and (results.green or SUITE in results.failed):
            if not results.ran:
                require_network(output)
            results.broken[EVERYTHING] = results.bad_exit
        return results

    def no_result(self, commit: str, results: Results) -> CannotSee:
        if failure := next(iter(results.broken.values()), None):
            said = tail(failure.message, 6).replace(f"{self.clone.root}/", "")
            remedy = f"If the tests run for you, give --setup, --run or --env. It said:\n{said}"
        elif pattern := self.spec.text("junit"):
            remedy = f"Check that the command writes {pattern}, with test cases in it."
        else:
            remedy = "It found no test to run. Check --run."
        return CannotSee(
            f"no result from `{self.runner.command}` at {short(commit)}",
            remedy=remedy,
            cause="no result",
        )


def _stopped(what: str, code: int, output: str) -> Failure:
    return Failure.of(f"{what} exited with {code}.\n{tail(output[-20_000:], 20)}", output)


def _reports(folder: Path, pattern: str) -> set[tuple[Path, int]]:
    """Each with the time of its last change: one that a run didn't write isn't its result."""
    if not pattern:
        return set()
    pattern = os.path.expanduser(pattern)
    if (folder / pattern).is_dir():
        pattern = os.path.join(pattern, "**/*.xml")
    paths = (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))
    return {(path, path.stat().st_ctime_ns) for path in paths if path.is_file()}
