"""Trying a culprit's revert on the tip."""

from collections.abc import Callable

from ronde.watches.tests.clone import short
from ronde.watches.tests.environment import TestEnvironment
from ronde.watches.tests.results import Results
from ronde.watches.tests.shell import TimedOut


class Reverts:
    """Tries each revert once: it both confirms a culprit and backs the proposal."""

    def __init__(
        self,
        environment: TestEnvironment,
        tip: str,
        at_tip: Results,
        progress: Callable[[str], None],
    ) -> None:
        self._environment = environment
        self._tip = tip
        self._at_tip = at_tip
        self._progress = progress
        self._tried: dict[tuple[object, ...], set[str] | None] = {}

    async def left(self, commits: tuple[str, ...], tests: set[str], alone: bool) -> set[str] | None:
        """The tests that still don't pass without these commits. None on a conflict."""
        key = (commits, frozenset(tests), alone)
        if key not in self._tried:
            self._tried[key] = await self._try(commits, tests, alone)
        return self._tried[key]

    async def _try(self, commits: tuple[str, ...], tests: set[str], alone: bool) -> set[str] | None:
        self._progress(f"trying to revert {short(commits[-1])}")
        await self._environment.start_from(self._tip)
        if not await self._environment.clone.revert(commits):
            return None
        try:
            results = await self._environment.test_files(tests if alone else ())
        except TimedOut:
            results = Results()
        # Tests that a broken build hid may have been deleted on the way.
        deleted = self._at_tip.with_verdict("blocked", results.with_verdict("absent", tests))
        wanted = tests - deleted or tests
        return wanted - results.with_verdict("passed", wanted)
