"""How many changes to expect, from those seen so far. Pure.

There are five guesses at the target's habits, each trusted as far as it has foretold the changes.
Spans are in multiples of the loop's shortest wait, so that a command and a page fare alike.
"""

import math
import operator
import time
from statistics import fmean, median

from msgspec import Struct
from msgspec.structs import astuple

from ronde.engine.timing.cycles import DAILY, HOURLY, TIME_OF_DAY, Profile
from ronde.model.rhythm import Burst, Guesses, Rhythm
from ronde.model.times import DAY

FIRST_TRUST = Guesses(bursts=0.56, random=0.07, regular=0.09, hourly=0.25, daily=0.03)
# For each time scale: how long a change's effect lasts, and the follow-ups expected at first.
SCALES = ((2, 0.2), (16, 0.3), (128, 0.17), (1024, 1.0))
QUICK_SCALES = 2  # these follow a change at any hour
_PRIOR_CHANCES = 7
_PRIOR_GAP = 740  # between two fresh changes
_PRIOR_FRESH_CHANGES = 10
_PRIOR_CHANGES = 19
_PRIOR_UNEVENNESS = 0.55  # of the gaps' logarithms, shared among the gaps seen
_LEAST_UNEVENNESS = 0.008
_WEEKEND = 0.67
_DOUBT = 0.2  # this share of the changes is always expected at random


class Causes(Struct, frozen=True):
    """The changes that the first guess expects: fresh ones, and follow-ups on each time scale."""

    fresh: float
    bursts: list[float]
    time_of_day: float  # the factor that is in them: 1 at a usual hour

    @property
    def total(self) -> float:
        return self.fresh + sum(self.bursts)


class Forecast:
    """What to expect after the rhythm's last look, if nothing changes before."""

    def __init__(self, rhythm: Rhythm, unit: float, looked_at: float) -> None:
        """`unit` is the loop's shortest wait."""
        self._rhythm = rhythm
        self._looked_at = looked_at
        self.local = looked_at + time.localtime(looked_at).tm_gmtoff
        self.trust = rhythm.trust or FIRST_TRUST
        gap = _PRIOR_GAP * unit
        self._fresh_rate = _rate(rhythm.fresh_changes, rhythm.watched, _PRIOR_FRESH_CHANGES, gap)
        self._mean_rate = _rate(rhythm.changes, rhythm.watched, _PRIOR_CHANGES, gap)
        self._follow_ups = [
            (follow_ups_each(burst, index) * burst.pending, SCALES[index][0] * unit)
            for index, burst in enumerate(rhythm.bursts)
        ]
        self._time_of_day = Profile(TIME_OF_DAY, rhythm.hours)
        self._hourly = Profile(HOURLY, rhythm.minutes_of_hour)
        self._daily = Profile(DAILY, rhythm.minutes_of_day)
        self.usual_gap, self._evenness = _spacing(rhythm.gaps)

    def expected(self, start: float, end: float) -> float:
        """Between these two numbers of seconds after the look."""
        guesses = self.guesses(start, end)
        trusted: float = sum(map(operator.mul, astuple(self.trust), astuple(guesses)))
        return (1 - _DOUBT) * trusted + _DOUBT * guesses.random

    def guesses(self, start: float, end: float) -> Guesses:
        bursts = self.causes(start, end).total
        random = self._mean_rate * (end - start)
        if not self._rhythm.hours:  # no change so far
            return Guesses(bursts, random, bursts, bursts, bursts)
        return Guesses(
            bursts=bursts,
            random=random,
            regular=self._overdue(end) - self._overdue(start) if self.usual_gap else bursts,
            hourly=bursts * self._hourly.factor(self.local + start, self.local + end),
            daily=random * self._daily.factor(self.local + start, self.local + end),
        )

    def causes(self, start: float, end: float) -> Causes:
        """A steady rate, plus a fading one after each change (a Hawkes process)."""
        time_of_day = self._time_of_day.factor(self.local + start, self.local + end)
        weekday = ((self.local + (start + end) / 2) // DAY + 3) % 7  # 1970 began on a Thursday
        factor = time_of_day * (_WEEKEND if weekday >= 5 else 1)
        bursts = [
            coming * (math.exp(-start / lasts) - math.exp(-end / lasts))
            for coming, lasts in self._follow_ups
        ]
        bursts[QUICK_SCALES:] = [count * factor for count in bursts[QUICK_SCALES:]]
        return Causes(self._fresh_rate * (end - start) * factor, bursts, time_of_day)

    def _overdue(self, after: float) -> float:
        """The cumulative hazard, if gaps are log-logistic: near the usual one, with long tails."""
        age = self._looked_at + after - self._rhythm.last_change
        lateness = self._evenness * math.log(age / self.usual_gap) if age > 0 else -math.inf
        return max(lateness, 0.0) + math.log1p(math.exp(-abs(lateness)))


def _rate(seen: float, watched: float, assumed: float, gap: float) -> float:
    return (assumed + seen) / (assumed * gap + watched)


def _spacing(gaps: tuple[float, ...]) -> tuple[float, float]:
    """The usual gap, and how closely the gaps keep to it. A skipped turn counts for little."""
    if not gaps:
        return 0.0, 0.0
    logarithms = [math.log(gap) for gap in gaps]
    usual = median(logarithms)
    unevenness = fmean(min(abs(one - usual), 1) for one in logarithms)
    unevenness += _PRIOR_UNEVENNESS / len(gaps) + _LEAST_UNEVENNESS
    return math.exp(usual), math.log(4) / unevenness


def follow_ups_each(burst: Burst, index: int) -> float:
    prior = SCALES[index][1] * _PRIOR_CHANCES
    return (prior + burst.follow_ups) / (_PRIOR_CHANCES + burst.chances)
