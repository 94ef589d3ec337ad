"""Finding why tests fail: chance, the environment, or a commit."""

import re
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from ronde.text.clean import count
from ronde.watches.tests.bisection import bisect
from ronde.watches.tests.clone import short
from ronde.watches.tests.environment import TestEnvironment
from ronde.watches.tests.results import EVERYTHING, FailureDetail, Results
from ronde.watches.tests.reverts import Reverts
from ronde.watches.tests.shell import TimedOut
from ronde.watches.tests.suspicion import LIKELY, suspicions

_RERUNS = 2
_SLOW_SUITE = 10  # seconds. Such suites have more flaky tests, and a rerun adds little to them.
_RERUNS_IF_SLOW = 3
_RERUNS_IF_FLAKY = 6  # for a test that has been flaky before
_MOST_CLUES = 20  # failures whose traces are searched for the names of files
_INCIDENTAL = re.compile(r"0x\w+|\d+\.\d+|(?<=[:-])\d+|line \d+")  # addresses, times, places


class Blame(Struct, frozen=True):
    """What is at fault for some failing tests."""

    cause: Literal["commit", "environment", "history"]
    tests: set[str]
    good: str  # where they last passed, as far as the loop saw
    commits: tuple[str, ...] = ()  # oldest first; several if the older ones can't be tested
    alone: bool = True  # they also fail without the rest of the suite
    rewritten: bool = False


class _OwnInstallNeeded(Exception):
    """A result may be due to the install that stood in for the commit's own."""


class CulpritSearch:
    """Reruns failing tests, then bisects the history. It collects the flaky ones in `flaky`.

    Installs are slow, so the tip's serves all commits at first. A test that passes with it can't
    have been broken yet. A culprit must also fail with its own install, or an earlier one.
    """

    def __init__(
        self,
        environment: TestEnvironment,
        tip: str,
        at_tip: Results,
        progress: Callable[[str], None],
        unproven: set[str],
    ) -> None:
        """An `unproven` test is blamed on a commit only if it passes at the one before."""
        self._environment = environment
        self._clone = environment.clone
        self._tip = tip
        self._at_tip = at_tip
        self._progress = progress
        self._steps = 0
        # Empty if each commit needs its own.
        self._install_of = tip if environment.installed == tip else ""
        self._unproven = unproven
        self.flaky: set[str] = set()
        self.reverts = Reverts(environment, tip, at_tip, progress)

    async def blame(self, tests: set[str], good: str, known_flaky: set[str]) -> list[Blame]:
        """`good` is the commit where the tests last passed."""
        if new := tests & self._unproven:
            tests = (tests - new) | await self._may_have_passed(new, good)
        self._progress(f"running {count(len(tests), 'failing test')} again")
        reruns = _RERUNS_IF_SLOW if self._at_tip.seconds > _SLOW_SUITE else 1
        reruns = _RERUNS_IF_FLAKY if tests & known_flaky else reruns
        alone = await self._keep_failing(self._tip, tests, reruns, alone=True)
        # The others may fail only after some other test, which isn't chance.
        others = tests - alone
        together = await self._keep_failing(self._tip, others, max(reruns, _RERUNS), alone=False)
        self.flaky |= others - together
        blames = await self._find_causes(alone, good, alone=True)
        return blames + await self._find_causes(together, good, alone=False)

    async def _may_have_passed(self, tests: set[str], good: str) -> set[str]:
        """Leaves out those that failed at `good` too, and those that came with the tip."""
        if not await self._clone.resolve(good) or good == self._tip:
            return set()
        self._progress(f"looking for {count(len(tests), 'failing test')} at {short(good)}")
        results = await self._environment.test(good, tests, self._install_of)
        if results.failing(tests) and await self._environment.has_stand_in():
            results = await self._environment.test(good, tests)
        if await self._clone.resolve(f"{self._tip}^") == good:
            return {name for name in tests if results.passing_in(name)}
        return tests - results.failing(tests)

    async def _keep_failing(
        self, commit: str, tests: set[str], runs: int, *, alone: bool
    ) -> set[str]:
        """Those of the tests that fail in each of `runs` further runs."""
        for _ in range(runs):
            if tests:
                results = await self._environment.test(commit, tests if alone else ())
                tests = results.failing(tests)
        return tests

    async def _find_causes(self, tests: set[str], good: str, *, alone: bool) -> list[Blame]:
        """For tests that fail every time at the tip."""
        if not tests:
            return []
        try:
            return await self._search(tests, good, alone)
        except _OwnInstallNeeded:
            self._install_of = ""
            return await self._search(tests - self.flaky, good, alone)

    async def _recheck_good(
        self, tests: set[str], good: str, *, alone: bool
    ) -> tuple[list[Blame], set[str]]:
        """Explains the tests that now fail at `good` too. Also returns the others, to bisect."""
        self._progress(f"a test fails · rechecking {short(good)}")
        results = await self._environment.test(good, tests if alone else (), self._install_of)
        failing = results.failing(tests)
        if failing:
            await self._require_own_install()
        if results.timed_out and self._at_tip.timed_out and not results.running:
            raise self._environment.no_result(self._tip, self._at_tip)
        if failing and not results.ran and not self._at_tip.ran:
            raise self._environment.no_result(self._tip, self._at_tip)
        others = tests - failing
        if results.ran:  # a broken build can't stop a test that wasn't running anyway
            absent = results.with_verdict("absent", tests - self._unproven)
            others -= self._at_tip.with_verdict("blocked", absent)
        blames: list[Blame] = []
        if alone and failing:  # they may need the other tests, and always have
            whole_suite = await self._environment.test(good)
            dependent = whole_suite.with_verdict("passed", failing)
            failing -= dependent
            still = await self._keep_failing(self._tip, dependent, _RERUNS, alone=False)
            self.flaky |= dependent - still
            blames += await self._find_causes(still, good, alone=False)
        always = await self._keep_failing(good, failing, _RERUNS + 1, alone=alone)
        self.flaky |= failing - always
        if always := always - self._unproven:
            blames.append(Blame("environment", always, good, alone=alone))
        return blames, others

    async def _search(self, tests: set[str], good: str, alone: bool) -> list[Blame]:
        known = await self._clone.resolve(good)  # empty if the clone no longer has it
        history = await self._clone.first_parents(known, self._tip)
        rewritten = not await self._clone.is_ancestor(good, self._tip)
        start = await self._clone.resolve(f"{history[0]}^") if history else self._tip
        blames: list[Blame] = []
        # For plain failures, a pass anywhere in the bisection clears the environment as well.
        plain = tests <= self._at_tip.failed.keys() and not self._at_tip.timed_out
        rechecks_later = plain and bool(history) and start == good
        if known and not rechecks_later:
            blames, tests = await self._recheck_good(tests, good, alone=alone)
        if tests and start and start != good:  # `good` is not on the first-parent history
            self._progress(f"checking {short(start)}, where the histories part")
            failing = (await self._test_at(start, tests, alone))[0] if history else tests
            if failing:
                await self._require_own_install()
            if proven := failing - self._unproven:
                blames.append(Blame("history", proven, good, (), alone, rewritten))
            tests = tests - failing
        if not tests:
            return blames

        async def probe(position: int, names: set[str], left: int) -> tuple[set[str], set[str]]:
            self._steps += 1
            self._progress(f"searching {self._steps} of {self._steps + left - 1}")
            return await self._test_at(history[position], names, alone)

        weights = await self._weights(history, tests)
        for span in await bisect(weights, tests, probe):
            commits = tuple(history[span.good + 1 : span.bad + 1])
            before = history[span.good] if span.good >= 0 else start
            suspects = span.tests
            if rechecks_later and span.good < 0:
                explained, suspects = await self._recheck_good(suspects, good, alone=alone)
                blames += explained
            likely = weights[span.bad] >= LIKELY
            if suspects and (sure := await self._confirm(suspects, before, commits, alone, likely)):
                blames.append(Blame("commit", sure, good, commits, alone, rewritten))
        return blames

    async def _weights(self, history: list[str], tests: set[str]) -> list[int]:
        names = sorted(tests)[:_MOST_CLUES]
        failures = filter(None, map(self._at_tip.failure_of, names))
        clues = "\n".join([*names, *(failure.trace for failure in failures)])
        return suspicions(await self._clone.changed_files(history), clues)

    async def _confirm(
        self, tests: set[str], before: str, commits: tuple[str, ...], alone: bool, likely: bool
    ) -> set[str]:
        """The tests that fail with the culprit, and only so. Flaky ones mislead a bisection."""
        sure = await self._compare(tests, before, commits[-1], alone)
        if not sure or (await self.reverts.left(commits, sure, alone) == set() and likely):
            return sure
        return await self._compare(tests - self.flaky, before, commits[-1], alone)

    async def _compare(self, tests: set[str], before: str, culprit: str, alone: bool) -> set[str]:
        self._progress(f"confirming {short(culprit)}")
        earlier = await self._run(before, tests, alone) if before else Results()
        doubtful = self._judge(earlier, tests)[0]
        new = (tests - doubtful) & self._unproven
        tests = tests - {name for name in new if not earlier.passing_in(name)}
        if trusted := tests - doubtful:
            bad, unknown = self._judge(await self._run_culprit(culprit, trusted, alone), trusted)
            doubtful |= trusted - bad - unknown
        self.flaky |= doubtful
        sure = tests - doubtful
        if sure and before:
            self._environment.require_comparable(before, culprit)
        # A new file that doesn't load stands for the tests that it had.
        return (sure - new).union(*(earlier.passing_in(name) for name in sure & new))

    async def _test_at(
        self, commit: str, tests: set[str], alone: bool
    ) -> tuple[set[str], set[str]]:
        return self._judge(await self._run(commit, tests, alone), tests)

    async def _run(self, commit: str, tests: set[str], alone: bool) -> Results:
        run = self._environment.test(commit, tests if alone else (), self._install_of)
        results = await _unless_timed_out(run)
        if self._judge(results, tests)[1] or tests & results.skipped:
            await self._require_own_install()
        return results

    async def _run_culprit(self, commit: str, tests: set[str], alone: bool) -> Results:
        """A later commit may have changed the install, and so be the one at fault."""
        await self._environment.move_to(commit, self._install_of)
        if not await self._environment.has_stand_in():
            return await self._run(commit, tests, alone)
        only = tests if alone else ()
        results = await _unless_timed_out(self._environment.test_with_spare(commit, only))
        if not self._fails_alike(results, tests):
            results = await _unless_timed_out(self._environment.test(commit, only))
            if self._judge(results, tests)[0] != tests - results.skipped:
                raise _OwnInstallNeeded
        # A test that only newer packages let run did not pass here either.
        return await self._run(commit, tests, alone) if tests & results.skipped else results

    def _fails_alike(self, results: Results, tests: set[str]) -> bool:
        ran = tests - results.skipped
        return all(_gist(results, name) == _gist(self._at_tip, name) for name in ran)

    async def _require_own_install(self) -> None:
        if await self._environment.has_stand_in():
            raise _OwnInstallNeeded

    def _judge(self, results: Results, tests: set[str]) -> tuple[set[str], set[str]]:
        """The tests that fail there as they do at the tip, and those of which it can't tell."""
        if results.timed_out and not self._at_tip.timed_out:
            return set(), tests
        blocked_at_tip = self._at_tip.with_verdict("blocked", tests)
        blocked = results.with_verdict("blocked", tests)
        bad = results.with_verdict("failed", tests - blocked_at_tip)
        if results.timed_out == self._at_tip.timed_out:
            bad |= blocked & blocked_at_tip
        return bad, blocked - bad


async def _unless_timed_out(run: Awaitable[Results]) -> Results:
    """A set-up that hangs counts as a run that hangs."""
    try:
        return await run
    except TimedOut as stop:
        return Results(broken={EVERYTHING: FailureDetail(str(stop))}, timed_out=True)


def _gist(results: Results, test: str) -> tuple[str, str]:
    """How it ended, without what differs between two runs that end alike."""
    failure = results.failure_of(test)
    return results.verdict(test), _INCIDENTAL.sub("", failure.message if failure else "")
