"""How long to wait, and why. Pure."""

import math
import time

from ronde.engine.timing.cycles import DAILY, HOURLY
from ronde.engine.timing.forecast import Forecast
from ronde.model.judgement import Pace
from ronde.model.rhythm import Rhythm
from ronde.model.times import MINUTE, coarse
from ronde.spec.cadence import Cadence, next_cron_time

# The next look is due when the changes expected meanwhile have waited this long between them, in
# shortest waits. At a steady rate that is a wait in proportion to one over its square root, which
# gives the least mean delay for a given number of looks.
_PATIENCE = 0.1
_STEP = 0.5  # of the wait so far
_FIRST_CHANGES = 2.5  # after these, the loop looks again at once: it can't know yet if more follow
_TRUSTED = 0.7
_BACKING_OFF = 0.5  # of the time watched: someone who starts a loop expects news soon
_INERT_AFTER = 10_080  # shortest waits with no change at all: a week, for a page
_RETRIES = (1.0, 2.0)
_PARTS_OF_DAY = (
    (5, "at night"),
    (12, "in the morning"),
    (18, "in the afternoon"),
    (23, "in the evening"),
    (24, "at night"),
)


def adaptive(cadence: Cadence, rhythm: Rhythm, now: float, *, changed_at: float | None) -> Pace:
    """The wait after a look that `rhythm` has learnt from. `changed_at` is of the last change."""
    if changed_at == now and rhythm.changes < _FIRST_CHANGES:
        return Pace(cadence.low, "it just changed")
    forecast = Forecast(rhythm, cadence.low, now)
    wait = _until_due(forecast, cadence)
    wait = min(wait, rhythm.watched * _BACKING_OFF)
    if not rhythm.changes:
        wait = max(wait, (rhythm.watched - _INERT_AFTER * cadence.low) * _BACKING_OFF)
    wait = bounded(cadence, wait)
    return Pace(wait, _reason(rhythm, forecast, wait, now, changed_at))


def _until_due(forecast: Forecast, cadence: Cadence) -> float:
    wait = 0.0
    unseen = 0.0  # changes
    patience = _PATIENCE * cadence.low
    while wait < cadence.high:
        step = max(cadence.low, wait * _STEP)
        coming = forecast.expected(wait, wait + step)
        if (waited := (unseen + coming / 2) * step) >= patience:
            root = math.sqrt(unseen**2 + 2 * max(coming, 0.0) / step * patience)
            return wait + 2 * patience / (unseen + root)
        patience -= waited
        unseen += coming
        wait += step
    return cadence.high


def frugal(cadence: Cadence, pace: Pace, calm_for: float) -> Pace:
    """For a loop whose turns cost money: it backs off with the time since the last change."""
    return Pace(bounded(cadence, max(pace.wait, calm_for * _BACKING_OFF)), pace.why)


def bounded(cadence: Cadence, wait: float) -> float:
    return min(max(wait, cadence.low), cadence.high)


def _reason(
    rhythm: Rhythm, forecast: Forecast, wait: float, now: float, changed_at: float | None
) -> str:
    if not rhythm.changes or changed_at is None:
        return "no news so far" if rhythm.watched else "first look"
    if changed_at == now:
        return "it just changed"
    if (
        rhythm.minutes_of_day
        and rhythm.changes > _FIRST_CHANGES
        and (schedule := _schedule(rhythm, forecast))
    ):
        return schedule
    expected = forecast.causes(0, wait)
    if sum(expected.bursts[:-1]) > expected.total / 2:
        return f"changed {coarse(now - changed_at)} ago, and more may follow"
    if not 0.65 < expected.time_of_day < 1.5:
        hour = time.localtime(now).tm_hour
        part = next(words for end, words in _PARTS_OF_DAY if hour < end)
        return f"{'usually' if expected.time_of_day > 1 else 'rarely'} changes {part}"
    if rhythm.changes < 3:
        return f"last changed {coarse(now - changed_at)} ago"
    return f"changes about every {coarse(rhythm.watched / rhythm.changes)}"


def _schedule(rhythm: Rhythm, forecast: Forecast) -> str:
    """In words, if the target seems to keep to one."""
    trust = forecast.trust
    if trust.regular + trust.hourly + trust.daily < _TRUSTED:
        return ""
    if trust.regular > max(trust.hourly, trust.daily):
        return f"changes about every {coarse(forecast.usual_gap)}" if forecast.usual_gap else ""
    if at := DAILY.peak(rhythm.minutes_of_day):
        hour, quarter = divmod(round(at / (15 * MINUTE)), 4)
        return f"usually changes at about {hour % 24:02}:{15 * quarter:02}"
    if at := HOURLY.peak(rhythm.minutes_of_hour):
        minute = round(at / (5 * MINUTE)) * 5 % 60
        return (
            f"usually changes at about {minute} past" if minute else "usually changes on the hour"
        )
    return ""


def next_slot(cadence: Cadence, slot: float | None, now: float) -> float | None:
    """The first regular turn after `now`, on the grid that `slot` lies on."""
    if slot is not None and slot > now:
        return slot
    if cadence.every:
        anchor = now if slot is None else slot
        return anchor + (math.floor((now - anchor) / cadence.every + 1e-6) + 1) * cadence.every
    if cadence.cron:
        return next_cron_time(cadence.cron, now)
    return None


def quick_retry(misses: int) -> Pace | None:
    """After a failure that may be a blip, before anyone is told."""
    return Pace(_RETRIES[misses - 1], "retrying") if misses <= len(_RETRIES) else None


def while_blind(misses: int) -> Pace:
    """The wait doubles with each failure after the quick retries."""
    doublings = min(max(misses - len(_RETRIES) - 1, 0), 10)
    return Pace(min(5.0 * 2**doublings, 300.0), "cannot see, trying again")
