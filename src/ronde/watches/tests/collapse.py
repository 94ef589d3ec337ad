"""A collapse in the count of passing tests, as when most are skipped or no longer found."""

from ronde.model.events import Finding, Section
from ronde.text.clean import count
from ronde.watches.context import Context
from ronde.watches.tests.bisection import bisect
from ronde.watches.tests.clone import short
from ronde.watches.tests.environment import TestEnvironment
from ronde.watches.tests.memory import Memory, size_of
from ronde.watches.tests.notices import MOST_NAMES, listing
from ronde.watches.tests.remote import Tip
from ronde.watches.tests.results import SUITE, Results

_FEWEST_LOST = 5


def collapsed(before: int, now: int) -> bool:
    """Whether a third of the tests are lost, and more than a few unless none is left."""
    lost = before - now
    return lost > 0 and 3 * lost >= before and (lost >= _FEWEST_LOST or not now)


async def explain(
    environment: TestEnvironment, context: Context, memory: Memory, tip: Tip, at_tip: Results
) -> Finding | None:
    """The notice for a collapse since the last look, if there is one and it is no accident."""
    moved = environment.former_names
    known = (memory.known_tests - set(moved.values())) | set(moved)

    async def size_at(commit: str) -> int:
        context.engine.progress(f"counting the tests at {short(commit)}")
        return size_of(await environment.test(commit), known)

    now = size_of(at_tip, known)
    before = memory.size if memory.current else len(known - {SUITE})
    if not collapsed(before, now) or not collapsed(before, await size_at(tip.commit)):
        return None
    good = await environment.clone.resolve(memory.commit)
    at_good = await environment.test(good) if good and good != tip.commit else at_tip
    lost = sorted(
        at_tip.with_verdict("absent", (at_good.passed - at_tip.passed) or known - {SUITE})
    )
    history = await environment.clone.first_parents(good, tip.commit)
    data = {"commit": None, "branch": tip.branch, "tip": tip.commit, "last_good": memory.commit}
    if good and not collapsed(size_of(at_good, known), now):
        if not memory.current:  # 0.1.0 stored no count, and made its environment another way
            return None
        cause = "environment"
        since = ": the environment changed"
        detail = f"No commit is at fault: they don't run at {short(good)} either."
    elif not good or not history:
        cause = "history"
        since = f" since {tip.branch} was moved to {short(tip.commit)}"
        detail = f"They ran at {short(memory.commit)}."
    else:

        async def probe(position: int, names: set[str], left: int) -> tuple[set[str], set[str]]:
            fallen = 2 * await size_at(history[position]) <= before + now
            return names if fallen else set(), set()

        (span,) = await bisect([1] * len(history), {SUITE}, probe)
        (culprit,) = await environment.clone.commits("--no-walk", history[span.bad])
        environment.require_comparable([good, *history][span.bad], culprit.hash)
        cause = "commit"
        since = f" since {short(culprit.hash)}"
        detail = f"Caused by {culprit.description}"
        data |= {"commit": culprit.hash, "author": culprit.author, "subject": culprit.subject}
    skipped = len(at_tip.skipped.intersection(lost))
    fate = "are skipped" if 2 * skipped > len(lost) else "no longer run"
    return Finding(
        type="warning",
        severity="warning",
        title=f"{context.name}: {before - now:,} of {count(before, 'test')} {fate}{since}",
        detail=detail,
        sections=(Section("Tests", listing(lost, context.redact)),),
        proposal="If that was meant, there is nothing to do: the loop goes on with the rest.",
        data={**data, "cause": cause, "tests": lost[:MOST_NAMES], "count": before - now},
    )
