"""What each look teaches of a target's rhythm. Pure."""

import math

from msgspec.structs import astuple, replace

from ronde.engine.timing.cycles import DAILY, HOURLY, TIME_OF_DAY
from ronde.engine.timing.forecast import FIRST_TRUST, QUICK_SCALES, SCALES, Forecast
from ronde.model.rhythm import Burst, Guesses, Rhythm
from ronde.model.times import DAY

_MEMORY = 28 * DAY
_BURST_WEIGHT = 0.2  # one burst says little more of the time than its first change
_MOST_GAPS = 12
_CAUTION = 0.56  # real changes are never as independent as a guess takes them to be
_SECOND_CHANCE = 0.03  # the trust that each change shares out anew, since habits end
_LEAST = 1e-9
_NO_BURSTS = (Burst(),) * len(SCALES)


def learn(rhythm: Rhythm, unit: float, now: float, *, changed: bool) -> Rhythm:
    """After a look. A change that it found came at some time since the look before."""
    if rhythm.at is None:
        return Rhythm(at=now)
    elapsed = max(now - rhythm.at, 0.001)  # the clock may have been set back
    forecast = Forecast(rhythm, unit, rhythm.at)
    kept = math.exp(-elapsed / _MEMORY)
    bursts = []
    for index, burst in enumerate(rhythm.bursts):
        passed = burst.pending * -math.expm1(-elapsed / (SCALES[index][0] * unit))
        chances = burst.chances * kept + passed
        bursts.append(Burst(burst.pending - passed, chances, burst.follow_ups * kept))
    after = replace(
        rhythm,
        at=now,
        watched=rhythm.watched * kept + elapsed,
        changes=rhythm.changes * kept,
        fresh_changes=rhythm.fresh_changes * kept,
        bursts=tuple(bursts),
        trust=_trust(forecast, elapsed, changed=changed),
    )
    return _with_change(after, forecast, unit, now, elapsed) if changed else after


def _trust(forecast: Forecast, elapsed: float, *, changed: bool) -> Guesses:
    """Each guess gains by how likely it held what the look found."""
    expected = astuple(forecast.guesses(0, elapsed))
    chances = [-math.expm1(-count) if changed else math.exp(-count) for count in expected]
    pairs = zip(astuple(forecast.trust), chances, strict=True)
    scores = [max(trust * max(chance, 0.0) ** _CAUTION, _LEAST) for trust, chance in pairs]
    anew = _SECOND_CHANCE if changed else 0.0
    scale = (1 - anew) / sum(scores)
    firsts = zip(scores, astuple(FIRST_TRUST), strict=True)
    return Guesses(*(score * scale + first * anew for score, first in firsts))


def _with_change(
    rhythm: Rhythm, forecast: Forecast, unit: float, now: float, elapsed: float
) -> Rhythm:
    """Share the change among the causes, as likely as each was."""
    causes = forecast.causes(0, elapsed)
    shares = [count / causes.total for count in causes.bursts] or [0.0] * len(SCALES)
    bursts = tuple(
        Burst(
            burst.pending + math.exp(-elapsed / 2 / (lasts * unit)),
            burst.chances,
            burst.follow_ups + share,
        )
        for burst, share, (lasts, _) in zip(
            rhythm.bursts or _NO_BURSTS, shares, SCALES, strict=True
        )
    )
    at = now - elapsed / 2
    gap = (at - rhythm.last_change,) if 0 < rhythm.last_change < at else ()
    weight = 1 - (1 - _BURST_WEIGHT) * sum(shares[:QUICK_SCALES])
    change = (forecast.local + elapsed / 2, elapsed, weight)
    return replace(
        rhythm,
        changes=rhythm.changes + 1,
        fresh_changes=rhythm.fresh_changes + causes.fresh / causes.total,
        bursts=bursts,
        hours=TIME_OF_DAY.with_change(rhythm.hours, *change),
        minutes_of_hour=HOURLY.with_change(rhythm.minutes_of_hour, *change),
        minutes_of_day=DAILY.with_change(rhythm.minutes_of_day, *change),
        last_change=at,
        gaps=(*rhythm.gaps, *gap)[-_MOST_GAPS:],
    )
