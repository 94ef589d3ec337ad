"""From tests that failed once to who is at fault: chance, the environment, or a commit."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from ronde.text.clean import count
from ronde.watches.tests.bench import Bench
from ronde.watches.tests.clone import short
from ronde.watches.tests.results import Results
from ronde.watches.tests.search import search
from ronde.watches.tests.shell import TimedOut

_RERUNS = 2
_RERUNS_IF_FLAKY = 6  # for a test that has been flaky before


class Blame(Struct, frozen=True):
    cause: Literal["commit", "environment", "history"]
    tests: set[str]
    good: str  # where they last passed, as far as the loop saw
    commits: tuple[str, ...] = ()  # oldest first; several if the older ones can't be tested
    alone: bool = True  # they also fail without the rest of the suite
    rewritten: bool = False


class Inquest:
    def __init__(
        self, bench: Bench, tip: str, at_tip: Results, progress: Callable[[str], None]
    ) -> None:
        self._bench = bench
        self._clone = bench.clone
        self._tip = tip
        self._at_tip = at_tip
        self._progress = progress
        self._steps = 0
        self.flaky: set[str] = set()

    async def blame(self, tests: set[str], good: str, known_flaky: set[str]) -> list[Blame]:
        self._progress(f"running {count(len(tests), 'failing test')} again")
        reruns = _RERUNS_IF_FLAKY if tests & known_flaky else _RERUNS
        alone = await self._keep_failing(self._tip, tests, reruns, alone=True)
        # The others may fail only after some other test, which isn't chance.
        together = await self._keep_failing(self._tip, tests - alone, reruns, alone=False)
        self.flaky |= tests - alone - together
        return [
            *(await self._trace(alone, good, alone=True) if alone else ()),
            *(await self._trace(together, good, alone=False) if together else ()),
        ]

    async def _keep_failing(
        self, commit: str, tests: set[str], runs: int, *, alone: bool
    ) -> set[str]:
        for _ in range(runs):
            if tests:
                results = await self._bench.test(commit, tests if alone else ())
                tests = results.lost(tests)
        return tests

    async def _trace(self, tests: set[str], good: str, *, alone: bool) -> list[Blame]:
        blames = []
        known = await self._clone.resolve(good)
        if known:
            self._progress(f"a test fails · rechecking {short(good)}")
            results = await self._bench.test(good, tests if alone else ())
            there = results.lost(tests)
            if results.ran:  # a broken build can't stop a test that wasn't running anyway
                tests = tests - self._at_tip.having("blocked", results.having("absent", tests))
            if there and not results.ran and not self._at_tip.ran:
                raise self._bench.no_result(self._tip, self._at_tip)
            if alone and there:  # they may need the other tests, and always have
                whole = await self._bench.test(good)
                if needy := whole.having("passed", there):
                    tests, there = tests - needy, there - needy
                    again = await self._keep_failing(self._tip, needy, _RERUNS, alone=False)
                    self.flaky |= needy - again
                    blames += await self._trace(again, good, alone=False) if again else []
            always = await self._keep_failing(good, there, _RERUNS, alone=alone)
            self.flaky |= there - always
            blames += [Blame("environment", always, good, alone=alone)] if always else []
            tests = tests - there
        return [*blames, *(await self._search(tests, good, known, alone) if tests else ())]

    async def _search(self, tests: set[str], good: str, known: str, alone: bool) -> list[Blame]:
        line = await self._clone.line(known, self._tip)
        rewritten = not await self._clone.is_ancestor(good, self._tip)
        start = await self._clone.resolve(f"{line[0]}^") if line else self._tip
        blames = []
        if start and start != good:  # the good commit is not on the branch's own line
            self._progress(f"checking {short(start)}, where the histories part")
            lost = (await self._judge(start, tests, alone))[0] if line else tests
            if lost:
                blames.append(Blame("history", lost, good, (), alone, rewritten))
            if not (tests := tests - lost):
                return blames

        async def probe(position: int, names: set[str], left: int) -> tuple[set[str], set[str]]:
            self._steps += 1
            self._progress(f"searching {self._steps} of {self._steps + left - 1}")
            return await self._judge(line[position], names, alone)

        for span in await search(len(line), tests, probe):
            commits = tuple(line[span.good + 1 : span.bad + 1])
            before = line[span.good] if span.good >= 0 else start
            if sure := await self._confirm(span.tests, before, commits[-1], alone):
                blames.append(Blame("commit", sure, good, commits, alone, rewritten))
        return blames

    async def _confirm(self, tests: set[str], before: str, culprit: str, alone: bool) -> set[str]:
        """A search believes each answer, so a flaky test would lead it to an innocent commit."""
        self._progress(f"confirming {short(culprit)}")
        doubtful = (await self._judge(before, tests, alone))[0] if before else set()
        if culprit != self._tip:
            bad, unknown = await self._judge(culprit, tests, alone)
            doubtful |= tests - bad - unknown
        self.flaky |= doubtful
        return tests - doubtful

    async def _judge(self, commit: str, tests: set[str], alone: bool) -> tuple[set[str], set[str]]:
        """The tests that fail there as they do at the tip, and those of which it can't tell."""
        try:
            results = await self._bench.test(commit, tests if alone else ())
        except TimedOut:
            return set(), tests
        blocked_at_tip = self._at_tip.having("blocked", tests)
        blocked = results.having("blocked", tests)
        bad = (blocked & blocked_at_tip) | results.having("failed", tests - blocked_at_tip)
        return bad, blocked - bad
