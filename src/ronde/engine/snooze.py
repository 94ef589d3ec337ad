"""Looking on while holding the notices, then telling only the net change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ronde.engine.loop import Loop
from ronde.model.events import Finding, Section
from ronde.model.state import Snooze
from ronde.model.times import moment
from ronde.text.clean import one_line

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

_MOST_HELD = 20


def held_section(lines: Sequence[str]) -> Section:
    return Section("While it was snoozed", "\n".join(lines))


class Snoozer:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    def snooze(self, loop: Loop, until: float) -> None:
        state = loop.state
        begun = state.snooze or Snooze(until, loop.packed_memory(), state.standing)
        state.snooze = replace(begun, until=until)

    def take_baseline(self, loop: Loop) -> None:
        """A snooze that began before the first reading compares with that reading."""
        if snooze := loop.state.snooze:
            loop.state.snooze = replace(snooze, memory=loop.packed_memory())

    def hold(self, loop: Loop, findings: list[Finding]) -> list[Finding]:
        """Return what may still be recorded."""
        now = self._engine.clock.now()
        for finding in findings:
            if finding.notice and (snooze := loop.state.snooze):
                safe = self._engine.recorder.made_safe(loop, finding)
                gist = " · ".join(filter(None, (safe.title, safe.full_detail(folded=False))))
                held = (*snooze.held, f"{moment(now, now)} {one_line(gist, 400)}")[-_MOST_HELD:]
                latest = None if loop.kind.replays else safe
                loop.state.snooze = replace(snooze, held=held, latest=latest)
                self._engine.recorder.save(loop)
        return [finding for finding in findings if not finding.notice]

    def wake(self, loop: Loop) -> None:
        """Only between turns."""
        snooze, loop.state.snooze = loop.state.snooze, None
        if snooze and (latest := snooze.latest):
            earlier = (held_section(snooze.held[:-1]),) if snooze.held[:-1] else ()
            self._engine.tell(loop, [replace(latest, sections=latest.sections + earlier)])
        elif snooze and snooze.held:
            loop.recall(snooze.memory)
            loop.state.standing = snooze.standing
            loop.next_at = max(self._engine.clock.now(), loop.held_until)
        self._engine.recorder.save(loop, memory=True)
