"""When a loop takes its turns, and how long it lives."""

import math

from msgspec import Struct

from ronde.model.spec import Spec
from ronde.model.times import DAY, MINUTE, exact, moment, parse_duration
from ronde.watches import registry

LIFETIME = 7 * DAY


class Cadence(Struct, frozen=True):
    label: str
    low: float
    high: float
    every: float = 0.0
    cron: str = ""
    adaptive: bool = False
    note: str = ""

    @property
    def words(self) -> str:
        bounds = f", {exact(self.low)} to {exact(self.high)}" if self.adaptive else ""
        return self.label + bounds + (f" ({self.note})" if self.note else "")


def cadence_of(spec: Spec) -> Cadence:
    watch = registry.load(spec.kind)
    low, high = watch.kind.bounds
    if watch.kind.timing:
        return Cadence(watch.kind.timing, low, high)
    if cron := spec.text("cron"):
        return Cadence(f"cron {cron}", low, high, cron=cron)
    step = MINUTE if watch.each_turn_calls_model(spec) else 0
    note = ""

    def read(name: str) -> float:
        nonlocal note
        seconds = parse_duration(spec.text(name)) if name in spec.options else 0
        if step and seconds % step:
            note = f"{exact(seconds)} is rounded up to whole minutes: each turn calls a model"
            return math.ceil(seconds / step) * step
        return seconds

    if every := read("every"):
        return Cadence(f"every {exact(every)}", low, high, every=every, note=note)
    shortest, longest = read("min"), read("max")
    low, high = shortest or min(low, longest or low), longest or max(high, shortest)
    return Cadence("adaptive", low, high, adaptive=True, note=note)


def lifetime_of(spec: Spec, *, by_default: bool = True) -> float | None:
    """Seconds until the loop expires; None for never."""
    if written := spec.text("expires").strip().lower():
        return None if written == "never" else parse_duration(written)
    return LIFETIME if by_default and registry.load(spec.kind).kind.expires else None


def expiry_words(expires_at: float | None) -> str:
    return f"expires {moment(expires_at)}" if expires_at else "no expiry"
