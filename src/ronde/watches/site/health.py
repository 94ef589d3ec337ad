"""From a stream of looks to a condition: up, down, partly failing or unstable. Pure."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.judgement import Pace
from ronde.model.times import MINUTE

Condition = Literal["up", "down", "partial", "unstable"]

DOWN_AFTER = 3  # failures in a row
MIXED_AFTER = 3  # failures among successes
BACK_AFTER = 5  # successes in a row that end an outage
CLEARED_AFTER = 6  # successes in a row that make a failure a blip
SETTLED_AFTER = 12  # equal looks in a row that end a mixed spell
RELAPSE_LOOKS, RELAPSE_SECONDS = 8, 15 * MINUTE
_WINDOW = 30


class Health(Struct, frozen=True, omit_defaults=True):
    condition: Condition | None = None  # None before the first look
    recent: str = ""  # "." and "x" for each look since the trouble began; empty when calm
    run_since: float = 0.0  # when the current run of equal looks began
    longest_run: float = 0.0  # in seconds, while it flaps
    since: float = 0.0  # when the trouble began
    recovered_at: float | None = None  # kept only while a new outage would be a relapse
    looks_since_recovery: int = 0

    @property
    def run(self) -> int:
        return len(self.recent) - len(self.recent.rstrip(self.recent[-1:]))

    @property
    def last_ok(self) -> bool:
        return not self.recent.endswith("x")

    @property
    def share(self) -> tuple[int, int]:
        return self.recent.count("x"), len(self.recent)


def advance(health: Health, ok: bool, now: float) -> Health:
    if health.condition is None:
        return Health("up") if ok else Health("down", "x", now, since=now)
    if ok and not health.recent:
        return _calm(health, now)
    if not health.recent:
        return replace(health, recent="x", run_since=now, since=now)
    if ok != health.last_ok:
        counts = health.condition in ("partial", "unstable")
        longest = max(health.longest_run, now - health.run_since if counts else 0.0)
        health = replace(health, run_since=now, longest_run=longest)
    health = replace(health, recent=(health.recent + ("." if ok else "x"))[-_WINDOW:])
    if health.condition == "up":
        return _suspect(health, ok, now)
    if health.condition == "down":
        return _down(health, ok, now)
    return _mixed(health, ok, now)


def _calm(health: Health, now: float) -> Health:
    if health.recovered_at is None:
        return health
    looks = health.looks_since_recovery + 1
    if looks >= RELAPSE_LOOKS or now - health.recovered_at > RELAPSE_SECONDS:
        return Health("up")
    return replace(health, looks_since_recovery=looks)


def _suspect(health: Health, ok: bool, now: float) -> Health:
    if ok:
        return Health("up") if health.run >= CLEARED_AFTER else health
    if health.run >= DOWN_AFTER:
        if health.recovered_at is not None and now - health.recovered_at <= RELAPSE_SECONDS:
            return replace(
                health,
                condition="unstable",
                recent="." * BACK_AFTER + health.recent,
                longest_run=max(0.0, health.since - health.recovered_at),
            )
        return replace(health, condition="down")
    # A failure that may be the first of an outage waits for the next look to tell.
    if health.recent.count("x") - health.run >= MIXED_AFTER - 1:
        return _becomes_mixed(health)
    return health


def _down(health: Health, ok: bool, now: float) -> Health:
    if ok:
        if health.run >= BACK_AFTER:
            return Health("up", run_since=health.run_since, recovered_at=health.run_since)
        return health
    # One stray answer during an outage is no news; a second return that fails again is.
    if health.recent[-SETTLED_AFTER - BACK_AFTER :].count(".x") >= 2:
        return _becomes_mixed(replace(health, recent=health.recent[health.recent.index(".") :]))
    return health


def _becomes_mixed(health: Health) -> Health:
    return replace(health, condition="unstable" if "xx" in health.recent else "partial")


def _mixed(health: Health, ok: bool, now: float) -> Health:
    steady_for = min(2 * health.longest_run, 30 * MINUTE)
    needed = 2 * SETTLED_AFTER if ok and health.condition == "partial" else SETTLED_AFTER
    if health.run < needed or (
        health.condition == "unstable" and now - health.run_since < steady_for
    ):
        return health
    if ok:
        return Health("up", run_since=health.run_since)
    return Health("down", "x" * health.run, health.run_since, since=health.since)


def is_unsettled(health: Health) -> bool:
    """Whether the last look disagrees with the condition, and more looks will soon decide."""
    if health.condition == "up":
        return bool(health.recent)
    return health.condition == "down" and health.last_ok


def recheck(health: Health, now: float) -> Pace | None:
    if not health.recent:
        return None
    if health.condition == "up":
        if health.last_ok:
            return Pace(1, "making sure that it was a blip")
        return Pace(2, "rechecking a failure")
    if health.condition == "down" and health.last_ok:
        return Pace(0.5, "making sure that it is back")
    why = (
        "down, watching for its return"
        if health.condition == "down"
        else "waiting for it to settle"
    )
    return Pace(min(max((now - health.since) / 10, 1), 30), why)
