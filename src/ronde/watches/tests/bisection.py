"""Bisection for several failing tests at once: one run at a commit serves them all."""

from bisect import bisect_left
from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate, pairwise

from msgspec import Struct

_MOST_RETRIES = 6  # among commits that lie between two unbuildable ones

# Given a position, the tests to run there and the steps likely left: those bad, and those unknown.
Probe = Callable[[int, set[str], int], Awaitable[tuple[set[str], set[str]]]]


class Span(Struct, frozen=True):
    """The tests pass at `good` and fail at `bad`. Commits between them are not yet judged."""

    good: int
    bad: int
    tests: set[str]
    skipped: frozenset[int] = frozenset()
    retries: int = 0


async def bisect(weights: Sequence[int], tests: set[str], probe: Probe) -> list[Span]:
    """The span where each test starts to fail. All pass before position 0, and fail at the last.

    Each position has a weight, for how likely it is to be at fault. A step halves the weight.
    """
    found: dict[tuple[int, int], set[str]] = {}
    totals = list(accumulate(weights))
    waiting = [Span(-1, len(weights) - 1, tests)]
    while waiting:
        span = waiting.pop()
        position, retry = _next_position(span, totals)
        if position is None:
            found.setdefault((span.good, span.bad), set()).update(span.tests)
            continue
        left = sum((other.bad - other.good - 1).bit_length() for other in (span, *waiting))
        bad, unknown = await probe(position, span.tests, left)
        parts = (
            Span(position, span.bad, span.tests - bad - unknown, span.skipped),
            Span(span.good, position, bad, span.skipped),
            Span(span.good, span.bad, unknown, span.skipped | {position}, span.retries + retry),
        )
        waiting += [part for part in parts if part.tests]
    return [Span(good, bad, names) for (good, bad), names in sorted(found.items())]


def _next_position(span: Span, totals: Sequence[int]) -> tuple[int | None, bool]:
    """The position to try, and whether it lies between unbuildable commits."""
    marks = [span.good, *sorted(at for at in span.skipped if span.good < at < span.bad), span.bad]
    gaps = list(pairwise(marks))
    # Unbuildable commits tend to be neighbours, so the two ends of their stretch come first.
    for choices, retry in (([gaps[0], gaps[-1]], False), (gaps, True)):
        low, high = max(choices, key=lambda gap: gap[1] - gap[0])
        if high - low > 1 and not (retry and span.retries >= _MOST_RETRIES):
            # Suspicion says nothing of where an unbuildable stretch ends.
            return (low + high) // 2 if len(gaps) > 1 else _middle(low, high, totals), retry
    return None, False


def _middle(low: int, high: int, totals: Sequence[int]) -> int:
    """The position between the two that parts the weight most evenly."""
    half = ((totals[low] if low >= 0 else 0) + totals[high]) / 2
    after = bisect_left(totals, half, low + 1, high - 1)
    return min(max(after - 1, low + 1), after, key=lambda at: abs(totals[at] - half))
