"""Where in the hour or the day changes have come. Pure."""

import math
from itertools import accumulate

from msgspec import Struct

from ronde.model.times import DAY, HOUR, MINUTE


class Cycle(Struct, frozen=True):
    """A period, and how the changes seen in it are counted. Times are local, in seconds."""

    period: float
    bins: int
    spread: float  # how far from a change the next ones are expected
    prior: float  # changes that are assumed at first, so that a few say little
    kept: float  # of the earlier changes' weight, at each new one
    swing: float = 0.0  # how much the assumed ones lean toward the afternoon

    def with_change(
        self, seen: tuple[float, ...], at: float, within: float, weight: float
    ) -> tuple[float, ...]:
        """The change came at some time in the `within` seconds around `at`."""
        spread = math.hypot(self.spread, within / math.sqrt(12))
        nearness = [
            math.exp(-((self._distance(n, at) / spread) ** 2) / 2) for n in range(self.bins)
        ]
        scale = weight / sum(nearness)
        pairs = zip(seen or (0.0,) * self.bins, nearness, strict=True)
        return tuple(round(count * self.kept + near * scale, 4) for count, near in pairs)

    def _distance(self, index: int, at: float) -> float:
        middle = (index + 0.5) * self.period / self.bins
        return abs((middle - at + self.period / 2) % self.period - self.period / 2)

    def peak(self, seen: tuple[float, ...]) -> float | None:
        """The time in the period around which most changes came, if there is one."""
        at = (seen.index(max(seen)) + 0.5) * self.period / self.bins
        near = (n for index, n in enumerate(seen) if self._distance(index, at) <= 4 * self.spread)
        return at if 2 * sum(near) > sum(seen) else None


TIME_OF_DAY = Cycle(DAY, 24, 100 * MINUTE, prior=13, kept=0.99, swing=0.15)
HOURLY = Cycle(HOUR, 30, 1.5 * MINUTE, prior=2, kept=0.97)
DAILY = Cycle(DAY, 288, 4 * MINUTE, prior=0.4, kept=0.97)
_BUSIEST = 15 * HOUR


class Profile:
    """How much likelier than on average a change is, at each point of a cycle."""

    def __init__(self, cycle: Cycle, seen: tuple[float, ...]) -> None:
        self._cycle = cycle
        self._seen = seen or (0.0,)
        self._before = list(accumulate(self._seen, initial=0.0))

    def factor(self, start: float, end: float) -> float:
        cycle = self._cycle
        seen = (self._up_to(end) - self._up_to(start)) * cycle.period / (end - start)
        lean = cycle.swing and cycle.swing * math.cos(
            math.tau * ((start + end) / 2 - _BUSIEST) / DAY
        )
        return (max(seen, 0.0) + cycle.prior * (1 + lean)) / (self._before[-1] + cycle.prior)

    def _up_to(self, at: float) -> float:
        rounds, part = divmod(at / self._cycle.period, 1)
        index, inside = divmod(part * len(self._seen), 1)
        return (
            rounds * self._before[-1] + self._before[int(index)] + self._seen[int(index)] * inside
        )
