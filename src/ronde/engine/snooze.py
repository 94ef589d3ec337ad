"""Looking on while holding the notices, then telling only the net change."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from ronde.engine.loop import Loop
from ronde.model.events import Finding
from ronde.model.state import Snooze

if TYPE_CHECKING:
    from ronde.engine.engine import Engine


class Snoozer:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    def snooze(self, loop: Loop, until: float) -> None:
        state = loop.state
        begun = state.snooze or Snooze(until, loop.packed_memory(), state.standing)
        state.snooze = replace(begun, until=until)

    def hold(self, loop: Loop, findings: list[Finding]) -> list[Finding]:
        """Return what may still be recorded."""
        snooze = loop.state.snooze
        if snooze and (held := [finding for finding in findings if finding.notice]):
            latest = None if loop.kind.replays else self._engine.recorder.made_safe(loop, held[-1])
            loop.state.snooze = replace(snooze, held=snooze.held + len(held), latest=latest)
        return [finding for finding in findings if not finding.notice]

    def wake(self, loop: Loop) -> None:
        """Only between turns."""
        snooze, loop.state.snooze = loop.state.snooze, None
        if snooze and snooze.latest:
            self._engine.tell(loop, [snooze.latest])
        elif snooze and snooze.held:
            loop.memory, loop.state.standing = loop.decode_memory(snooze.memory), snooze.standing
            loop.next_at = self._engine.clock.now()
        self._engine.recorder.save(loop, memory=True)
