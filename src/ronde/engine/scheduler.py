"""When each loop wakes. Every loop has a timer of its own, so none waits for another."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ronde.engine import endings, incidents, pacing
from ronde.engine.loop import Loop
from ronde.engine.turn import Turn
from ronde.model.events import Finding
from ronde.model.judgement import Pace
from ronde.model.times import DAY, from_to, iso, moment, span

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

# Turns that are due together start in groups. Since a fixed loop keeps the phase of its first
# turn, that also spreads all its later ones.
_GROUP, _GROUP_GAP, _GROUP_GAP_ONCE = 8, 0.032, 0.008
_EARLY = 0.002  # a timer may ring this much before the wall clock gets there
_SHORTEST_GAP_TOLD = 10.0
_SLOW_LOOK = 1.0


class Scheduler:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._clock = engine.clock

    def run_now(self, loops: Sequence[Loop]) -> None:
        now = self._clock.now()
        gap = _GROUP_GAP if self._engine.mode == "live" else _GROUP_GAP_ONCE
        for index, loop in enumerate(loops):
            loop.woken = loop.turn is not None
            if not loop.woken:
                loop.next_at = now + (index // _GROUP * gap) % (loop.cadence.every or DAY)
            self.arm(loop)

    def plan(
        self, loop: Loop, *, regular: Pace | None, soon: Pace | None, hold: Pace | None
    ) -> None:
        """Set the next turn, after one has ended. `regular` is the wait of an adaptive loop."""
        now = self._clock.now()
        if regular:
            at, why, loop.wait = now + regular.wait, regular.why, regular.wait
        else:
            at, why = max(loop.slot_at or now + loop.cadence.high, now), ""
        if soon and now + soon.wait < at:
            at, why = now + soon.wait, soon.why
        if loop.woken:
            at, loop.woken = now, False
        if hold and now + hold.wait >= at:
            at, why = now + hold.wait, hold.why
        loop.held_until = now + hold.wait if hold else 0.0
        loop.next_at, loop.why = at, loop.context.secrets.scrub(why)

    def arm(self, loop: Loop) -> None:
        if loop.timer:
            loop.timer.cancel()
            loop.timer = None
        self._engine.loop_changed(loop)
        if not loop.live:
            return
        state = loop.state
        idle = loop.turn is None
        moments = [
            loop.next_at if idle and not state.paused else None,
            state.expires_at if idle and (state.paused or not loop.expiring) else None,
            self._warning_at(loop),
            state.snooze.until if state.snooze and idle else None,
        ]
        if due := [at for at in moments if at is not None]:
            delay = max(0.0, min(due) - self._clock.now())
            loop.timer = self._clock.call_later(delay, lambda: self._ring(loop))

    def _warning_at(self, loop: Loop) -> float | None:
        state = loop.state
        return state.expires_at - DAY if state.expires_at and not state.expiry_warned else None

    def _ring(self, loop: Loop) -> None:
        timer = loop.timer
        self._engine.pulse.check()
        if loop.timer is not timer:
            return  # a jump in time has just planned every loop anew
        state, now = loop.state, self._clock.now() + _EARLY
        expired = state.expires_at is not None and state.expires_at <= now
        if (warning_at := self._warning_at(loop)) and warning_at <= now:
            state.expiry_warned = True
            self._engine.tell(loop, [] if expired else [_expiry_warning(loop, now)])
        if loop.turn is None:
            if expired and state.paused:
                self._engine.roster.end(loop, endings.expired(state))
                return
            if state.snooze and (expired or state.snooze.until <= now):
                self._engine.snoozer.wake(loop)
            if expired or (loop.next_at and loop.next_at <= now and not state.paused):
                loop.expiring = expired
                self._begin(loop)
                return
        self.arm(loop)

    def _begin(self, loop: Loop) -> None:
        loop.looking_since = now = self._clock.now()
        reached = now + _EARLY if loop.slot_at else now
        loop.next_at = loop.slot_at = pacing.next_slot(loop.cadence, loop.slot_at, reached)
        loop.turn = self._engine.spawn(self._take_turn(loop))

    async def _take_turn(self, loop: Loop) -> None:
        # Most looks are over at once; only a slow one is worth showing as under way.
        shown = self._clock.call_later(_SLOW_LOOK, lambda: self.arm(loop))
        try:
            await Turn(self._engine, loop).take()
        finally:
            shown.cancel()
            loop.turn, loop.looking_since, loop.progress = None, None, ""
            self.arm(loop)

    def time_jumped(self, before: float, after: float) -> None:
        loops = self._engine.roster.live()
        if after < before:
            for loop in loops:
                _set_back(loop, after - before)
                self.arm(loop)
            return
        overdue = [loop for loop in loops if loop.next_at and loop.next_at <= after]
        for loop in loops:
            loop.state.standing = incidents.shifted(loop.state.standing, unwatched=after - before)
            self.arm(loop)
        self.run_now([loop for loop in overdue if loop.turn is None])
        if after - before >= _SHORTEST_GAP_TOLD and any(not loop.state.paused for loop in overdue):
            self._engine.tell(None, [unwatched(before, after, "was asleep or stopped")])


def unwatched(start: float, end: float, reason: str, *, notice: bool = False) -> Finding:
    return Finding(
        type="warning",
        title=f"Unwatched for {span(end - start)}, {from_to(start, end)}",
        detail=f"ronde {reason}. Each loop that missed turns takes one now.",
        data={"unwatched": round(end - start), "from": iso(start), "to": iso(end)},
        notice=notice,
    )


def _set_back(loop: Loop, moved: float) -> None:
    state = loop.state
    loop.slot_at = loop.slot_at and loop.slot_at + moved
    loop.next_at = loop.next_at and loop.next_at + moved
    if loop.cadence.cron and (
        slot := pacing.next_slot(loop.cadence, None, loop.engine.clock.now())
    ):
        # The schedule follows the new time, but the turn already promised comes no later.
        loop.slot_at, loop.next_at = slot, min(slot, loop.next_at or slot)
    loop.held_until += moved
    state.snooze = state.snooze and replace(state.snooze, until=state.snooze.until + moved)
    state.moved_at = state.moved_at and state.moved_at + moved
    state.standing = incidents.shifted(state.standing, clock_moved=moved)


def _expiry_warning(loop: Loop, now: float) -> Finding:
    from ronde.spec.words import join

    at = loop.state.expires_at or now
    return Finding(
        type="warning",
        severity="warning",
        title=f"{loop.name} expires in {span(at - now)}",
        detail=f"It takes a last turn at {moment(at, now)}, then ends.",
        proposal=f"To go on: {join(['ronde', 'renew', loop.name])}",
        data={"expires_at": iso(at)},
    )
