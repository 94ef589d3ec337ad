"""Telling the user what ronde understood."""

from ronde.model.spec import Spec
from ronde.model.times import moment
from ronde.spec.cadence import cadence_of, expiry_words, lifetime_of
from ronde.text.clean import one_line
from ronde.watches import registry

_UNTIL = {"change": "until it changes", "ok": "until it is fine", "fail": "until it fails"}


def headline(spec: Spec, expires_at: float | None, due: float | None = None) -> str:
    """`site https://shop.example · every 5m · expires Sat 9 Jan 14:02`"""
    watch = registry.load(spec.kind)
    timing = f"due {moment(due)}" if due else cadence_of(spec).words
    parts = [f"{spec.kind} {one_line(watch.shown_target(spec), 100)}", timing]
    if until := spec.text("until"):
        parts.append(_UNTIL.get(until, f"until {until}"))
    if pattern := spec.text("until-match"):
        parts.append(f"until it matches {pattern}")
    if expires_at or watch.kind.expires:
        parts.append(expiry_words(expires_at))
    return " · ".join(parts)


def notes(spec: Spec) -> list[str]:
    """What else the user should know before the first turn."""
    lines = registry.load(spec.kind).confirm(spec)
    if "agent" in spec.options:
        from ronde.spec.spending import agent_notes

        lines += agent_notes(spec)
    return lines


def confirmation(spec: Spec, started_at: float, expires_at: float | None) -> list[str]:
    due = registry.load(spec.kind).due(spec, started_at)
    return [headline(spec, expires_at, due), *notes(spec)]


def preview(spec: Spec, now: float) -> list[str]:
    lifetime = lifetime_of(spec)
    return confirmation(spec, now, lifetime and now + lifetime)
