"""How long to wait, and why. Pure."""

import math

from ronde.model.judgement import Pace
from ronde.spec.cadence import Cadence
from ronde.text.clean import count

# The wait is this share of the time since something last moved. Changes come in bursts, so the
# age of the last one is the best guess at the distance to the next.
_PATIENCE = 0.3
_RETRIES = (1.0, 2.0)


def adaptive(cadence: Cadence, *, calm_for: float, calm_turns: int, hint: Pace | None) -> Pace:
    if hint:
        wait, why = hint.wait, hint.why
    elif calm_turns == 0:
        wait, why = cadence.low, "it just changed"
    else:
        wait = calm_for * _PATIENCE
        why = (
            "first look"
            if calm_turns == 1 and calm_for < cadence.low
            else f"calm for {count(calm_turns, 'turn')}"
        )
    return Pace(min(max(wait, cadence.low), cadence.high), why)


def next_slot(cadence: Cadence, slot: float | None, now: float) -> float | None:
    """The first regular turn after `now`, on the grid that `slot` lies on."""
    if slot is not None and slot > now:
        return slot
    if cadence.every:
        anchor = now if slot is None else slot
        return anchor + (math.floor((now - anchor) / cadence.every + 1e-6) + 1) * cadence.every
    if cadence.cron:
        from datetime import datetime

        from cronsim import CronSim
        from tzlocal import get_localzone

        return next(CronSim(cadence.cron, datetime.fromtimestamp(now, get_localzone()))).timestamp()
    return None


def quick_retry(misses: int) -> Pace | None:
    """After a failure that may be a blip, before anyone is told."""
    return Pace(_RETRIES[misses - 1], "retrying") if misses <= len(_RETRIES) else None


def while_blind(misses: int) -> Pace:
    return Pace(
        min(5.0 * 2 ** min(max(misses - len(_RETRIES) - 1, 0), 10), 300.0),
        "cannot see, trying again",
    )
