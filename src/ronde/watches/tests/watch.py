"""`tests`: a test on main that passed now fails. Which test, which commit, what fix."""

import asyncio
from collections.abc import Collection, Sequence
from functools import cached_property

from msgspec.structs import replace

from ronde.model.errors import CannotSee
from ronde.model.events import Event, Finding
from ronde.model.judgement import Judgement, Problem
from ronde.model.options import Kind
from ronde.model.spec import Spec
from ronde.model.times import MINUTE
from ronde.text.redaction import redact
from ronde.watches.base import Watch, digest
from ronde.watches.tests import patch_check, workspaces
from ronde.watches.tests.clone import Clone
from ronde.watches.tests.environment import TestEnvironment
from ronde.watches.tests.installs import node, python
from ronde.watches.tests.memory import Memory, Regression
from ronde.watches.tests.notices import short_name
from ronde.watches.tests.options import TestsOptions
from ronde.watches.tests.remote import Remote, Tip
from ronde.watches.tests.runners import choose
from ronde.watches.tests.runners.base import TestRunner
from ronde.watches.tests.runners.javascript import Wrapped
from ronde.watches.tests.runners.python import Python
from ronde.watches.tests.source import Source, locate
from ronde.watches.tests.tip_check import Reading, check_tip


class TestsWatch(Watch[Memory, Reading]):
    """Tests each new tip of a branch."""

    kind = Kind(
        name="tests",
        about="Tests each new tip of a git branch in a private clone, and speaks when a test that "
        "passed now fails, and when it is fixed. The notice names the commit at fault and tries "
        "its revert. Flaky tests, and those that already failed, are only counted. It runs the "
        "branch's code, but never changes your checkout.",
        target="CHECKOUT|URL",
        options=TestsOptions.declared(),
        examples=(
            "1h tests .",
            '1h tests . --run "pytest -q" --env DATABASE_URL',
            "30m tests https://git.example/shop.git --branch release",
            '1h tests . --run "ctest --output-junit out.xml" --junit out.xml',
        ),
        timeout=30 * MINUTE,
        applies_timeout=True,
        local=True,
        runs_commands=True,
    )
    memory_type = Memory

    @classmethod
    def prepare(cls, spec: Spec) -> Spec:
        return replace(spec, target=spec.target or ".")

    @classmethod
    def resolve(cls, spec: Spec) -> Spec:
        locate(spec)
        return spec

    @classmethod
    def default_name(cls, spec: Spec) -> str:
        name = source.name if (source := _source_if_there(spec)) else "tests"
        return f"{name}-{branch}" if (branch := TestsOptions(spec).branch) else name

    @classmethod
    def confirm(cls, spec: Spec) -> list[str]:
        source = _source_if_there(spec) or Source()
        options = TestsOptions(spec)
        branch = options.branch or "the default branch"
        lines = [
            f"It will run the code of {branch}, as you, in a private clone. Variables that look "
            "like credentials are withheld, unless --env names them."
        ]
        if not (runner := choose(source.project, options.run)):
            found = (
                "none found in this checkout"
                if source.project
                else "detected after the first fetch"
            )
            return [*lines, f"Runner: {found}; --run names one."]
        results = _describe_results(runner, options)
        steps = filter(None, (_describe_install(runner, source), options.setup))
        setup = ", then ".join(steps) or "none"
        return [*lines, redact(f"Runner: `{runner.command}` ({results}). Set-up: {setup}.")]

    @cached_property
    def options(self) -> TestsOptions:
        return TestsOptions(self.spec)

    @cached_property
    def _clone_in_use(self) -> asyncio.Lock:
        return asyncio.Lock()

    async def look(self, memory: Memory) -> Reading:
        source, remote, tip = await self._ask_remote(memory.branch)
        fingerprint = self.fingerprint(self.spec)
        if (memory.fingerprint, memory.branch) != (fingerprint, tip.branch):
            memory = Memory(fingerprint, regressions=memory.regressions)  # a new baseline
        if tip.commit == memory.commit and not _needs_another_run(memory):
            return Reading(memory)
        async with self._clone_in_use:
            environment, tip = await self._open(source, remote, tip, memory.known_tests)
            if memory.awaits_environment:
                environment.setup.forget_unlocked()
            return await check_tip(environment, self.context, memory, tip)

    def judge(self, memory: Memory, reading: Reading, now: float) -> Judgement[Memory]:
        seen = reading.memory
        problems = tuple(
            Problem(
                key=regression.key,
                cause=digest(regression.finding.data["tests"]),  # as first told
                finding=regression.finding,
                recovery=regression.recovery,
            )
            for regression in seen.regressions
        )
        titles = [problem.finding.title for problem in problems]
        return Judgement(
            memory=seen,
            summary=seen.summary,
            detail=seen.detail,
            findings=reading.findings,
            problems=problems,
            recovery_detail=seen.recovery_detail,
            text="\n".join([seen.summary, *titles, *_real_names(seen.regressions)]),
        )

    async def try_patch(self, event: Event, patch: str) -> Finding | None:
        if not event.data.get("tests"):
            return None
        try:
            async with self._clone_in_use:
                source, remote, tip = await self._ask_remote(event.data["branch"])
                environment, tip = await self._open(source, remote, tip, event.data["tests"])
                self.context.engine.progress("trying the patch")
                return await patch_check.try_patch(
                    environment, tip.commit, event, patch, self.context.redact
                )
        except CannotSee as failure:
            return patch_check.unverified(event, str(failure), failure.remedy)
        finally:
            self.context.engine.progress("")

    async def _ask_remote(self, known_branch: str) -> tuple[Source, Remote, Tip]:
        try:
            source = locate(self.spec)
        except ValueError as error:
            raise CannotSee(str(error)) from None
        remote = await Remote.find(source, self.context)
        likely = known_branch if source.checkout and not remote.name else None
        return source, remote, await remote.tip(self.options.branch or "", likely=likely)

    async def _open(
        self, source: Source, remote: Remote, tip: Tip, known_tests: Collection[str]
    ) -> tuple[TestEnvironment, Tip]:
        self.context.engine.progress(f"fetching {tip.branch}")
        clone = Clone(self.context.workdir.resolve() / "clone", remote)
        commit = await clone.fetch(tip)
        environment = await TestEnvironment.open(
            self.options, self.context, clone, source, commit, known_tests
        )
        return environment, Tip(tip.branch, commit)


def _needs_another_run(memory: Memory) -> bool:
    """Without a new commit. 0.1.0 took a suite in which nothing passes for a baseline."""
    return memory.awaits_environment or not (memory.current or memory.known_tests)


def _describe_install(runner: TestRunner, source: Source) -> str:
    if isinstance(runner, Python):
        return python.describe(source)
    if not source.project or not source.checkout:
        return "not yet known"
    return node.installer(workspaces.root_of(source.project, source.checkout))


def _describe_results(runner: TestRunner, options: TestsOptions) -> str:
    if options.junit:
        return f"results from {options.junit}"
    if runner.name:
        return f"{runner.name}, a result for each test"
    if isinstance(runner, Python):
        return "a result for each test if it calls pytest or unittest"
    if isinstance(runner, Wrapped):
        return "a result for each test if it calls Jest, Vitest, mocha or tape"
    return "only its exit code counts"


def _real_names(regressions: Sequence[Regression]) -> list[str]:
    """The tests that titles name. A title is stored, so it may have a mask in the name."""
    single = (one for one in regressions if one.finding.data["count"] == 1)
    return [short_name(test) for regression in single for test in regression.tests]


def _source_if_there(spec: Spec) -> Source | None:
    try:
        return locate(spec)
    except ValueError:
        return None


WATCH = TestsWatch
