"""When each loop wakes. Every loop has a timer of its own, so none waits for another."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from ronde.engine.loop import Loop, Timing
from ronde.engine.outcome import Observation, Outcome
from ronde.engine.table import LoopTable
from ronde.engine.tasks import Tasks
from ronde.engine.timing import pacing
from ronde.engine.timing.clock_jumps import ClockJumps
from ronde.engine.timing.expiry import expiry_after, warning_time
from ronde.engine.timing.learning import learn
from ronde.model.clock import Clock, Timer
from ronde.model.judgement import Pace
from ronde.model.times import DAY
from ronde.watches.context import Mode

# Turns that are due together start in groups. Since a fixed loop keeps the phase of its first
# turn, that also spreads all its later ones.
_GROUP_SIZE = 8
_GROUP_GAP = 0.032
_GROUP_GAP_ONCE = 0.008
_EARLY = 0.002  # a timer may ring this much before the wall clock gets there
_SLOW_LOOK = 1.0


class Runner(Protocol):
    """What the scheduler calls when something falls due."""

    async def take_turn(self, loop: Loop) -> None: ...

    def warn_of_expiry(self, loop: Loop) -> None: ...

    def expire(self, loop: Loop) -> None: ...

    def end_snooze(self, loop: Loop) -> bool:
        """Returns whether the loop must look again to tell what it held."""

    def abandon(self, loop: Loop, fault: Exception) -> None:
        """Its turns cannot be planned or concluded, so it must not seem to be watching."""


class Scheduler:
    """The one writer of a loop's timing: its next turn, pause, expiry and rhythm."""

    def __init__(
        self, clock: Clock, table: LoopTable, tasks: Tasks, jumps: ClockJumps, mode: Mode
    ) -> None:
        self._clock = clock
        self._table = table
        self._tasks = tasks
        self._jumps = jumps
        self._mode = mode
        self._timers: dict[Loop, Timer] = {}
        self._runner: Runner

    def start(self, runner: Runner) -> None:
        self._runner = runner

    def run_now(self, loops: Sequence[Loop]) -> None:
        now = self._clock.now()
        gap = _GROUP_GAP if self._mode == "live" else _GROUP_GAP_ONCE
        for index, loop in enumerate(loops):
            if loop.turn:
                loop.timing = replace(loop.timing, woken=True)
            else:
                delay = (index // _GROUP_SIZE * gap) % (loop.cadence.every or DAY)
                loop.timing = replace(loop.timing, woken=False, next_at=now + delay)
            self.arm(loop)

    def remove(self, loop: Loop) -> None:
        """The loop has stopped or ended."""
        loop.timing = replace(loop.timing, next_at=None, why="")
        self.arm(loop)

    def skip(self, loop: Loop) -> None:
        timing = loop.timing
        next_at = timing.next_at or self._clock.now()
        if timing.slot_at is None:
            timing = replace(timing, next_at=next_at + timing.wait)
        else:
            pending = max(timing.slot_at, next_at)  # a rate limit may hold it past its slot
            slot = pacing.next_slot(loop.cadence, timing.slot_at, pending)
            timing = replace(timing, next_at=slot, slot_at=slot)
        loop.timing = replace(timing, why="one turn skipped")
        self.arm(loop)

    def unskip(self, loop: Loop, before: Timing) -> None:
        loop.timing = replace(
            loop.timing, next_at=before.next_at, slot_at=before.slot_at, why=before.why
        )
        self.arm(loop)

    def set_paused(self, loop: Loop, paused: bool) -> None:
        loop.state.paused = paused
        self.arm(loop)

    def renew(self, loop: Loop, lifetime: float | None) -> None:
        loop.state.expires_at, loop.state.expiry_warned = expiry_after(lifetime, self._clock.now())
        loop.timing = replace(loop.timing, expiring=False)
        self.arm(loop)

    def plan(self, loop: Loop, outcome: Outcome) -> None:
        """Set the next turn, after one has ended."""
        now = self._clock.now()
        timing = loop.timing
        if outcome.observation:
            _learn(loop, outcome.observation)
        wait = timing.wait
        if loop.cadence.adaptive:
            regular = _adaptive_pace(loop, outcome, now)
            wait = regular.wait
            at = now + wait
            why = regular.why
        else:
            at = max(timing.slot_at or now + loop.cadence.high, now)
            why = ""
        if (longest := outcome.longest_wait) and now + longest.wait < at:
            at = now + longest.wait
            why = longest.why
        if timing.woken:
            at = now
        held_until = 0.0
        if shortest := outcome.shortest_wait:
            held_until = now + shortest.wait
            if held_until >= at:
                at = held_until
                why = shortest.why
        loop.timing = replace(
            timing,
            next_at=at if self._takes_another_turn(outcome) else None,
            why=why if why == timing.why else loop.context.redact(why),
            wait=wait,
            held_until=held_until,
            woken=False,
        )

    def _takes_another_turn(self, outcome: Outcome) -> bool:
        if self._mode == "live" or outcome.excused:
            return True
        return self._mode == "once" and outcome.unsettled

    def set_back(self, loop: Loop, moved: float) -> None:
        """The clock was set back by `moved`, which is negative."""
        timing = loop.timing
        slot_at = timing.slot_at and timing.slot_at + moved
        next_at = timing.next_at and timing.next_at + moved
        with self._guarded(loop):
            cron_slot = loop.cadence.cron and pacing.next_slot(
                loop.cadence, None, self._clock.now()
            )
            if cron_slot:
                # The schedule follows the new time, but the turn already promised comes no later.
                slot_at = cron_slot
                next_at = min(cron_slot, next_at or cron_slot)
            held_until = timing.held_until + moved
            loop.timing = replace(timing, slot_at=slot_at, next_at=next_at, held_until=held_until)
            loop.state.moved_at = loop.state.moved_at and loop.state.moved_at + moved
            self.arm(loop)

    def catch_up(self, now: float) -> list[Loop]:
        """After a sleep, which stops timers. Returns the loops that missed a turn."""
        loops = self._table.live()
        overdue = [loop for loop in loops if loop.next_at and loop.next_at <= now]
        for loop in loops:
            self.arm(loop)
        self.run_now([loop for loop in overdue if loop.turn is None])
        return overdue

    def arm(self, loop: Loop) -> None:
        """Set the loop's timer for whatever falls due first."""
        if timer := self._timers.pop(loop, None):
            timer.cancel()
        if loop.live and (due := _first_due(loop)) is not None:
            delay = max(0.0, due - self._clock.now())
            self._timers[loop] = self._clock.call_later(delay, partial(self._ring, loop))
        self._table.changed(loop)

    @contextmanager
    def _guarded(self, loop: Loop) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            self._runner.abandon(loop, fault)

    def _ring(self, loop: Loop) -> None:
        timer = self._timers.get(loop)
        with self._guarded(loop):
            self._jumps.check()
            # A jump in time has just planned every loop anew if the timer is another.
            if self._timers.get(loop) is timer:
                self._start_what_is_due(loop)

    def _start_what_is_due(self, loop: Loop) -> None:
        state = loop.state
        now = self._clock.now() + _EARLY
        expired = state.expires_at is not None and state.expires_at <= now
        if (warning_at := warning_time(state)) and warning_at <= now:
            state.expiry_warned = True
            if not expired:
                self._runner.warn_of_expiry(loop)
        if loop.turn:
            self.arm(loop)
            return
        if expired and state.paused:
            self._runner.expire(loop)
            return
        snooze_is_over = state.snooze and (expired or state.snooze.until <= now)
        if snooze_is_over and self._runner.end_snooze(loop):
            next_at = max(self._clock.now(), loop.timing.held_until)
            loop.timing = replace(loop.timing, next_at=next_at)
        is_due = loop.next_at and loop.next_at <= now and not state.paused
        if expired or is_due:
            self._begin_turn(loop, expiring=expired)
        else:
            self.arm(loop)

    def _begin_turn(self, loop: Loop, *, expiring: bool) -> None:
        now = self._clock.now()
        slot_at = loop.timing.slot_at
        slot_at = pacing.next_slot(loop.cadence, slot_at, now + _EARLY if slot_at else now)
        loop.timing = replace(
            loop.timing,
            next_at=slot_at,
            slot_at=slot_at,
            expiring=expiring,
            interruptions=self._jumps.interruptions,
        )
        loop.turn = self._tasks.spawn(self._take_turn(loop))

    async def _take_turn(self, loop: Loop) -> None:
        # Most looks are over at once; only a slow one is worth showing as under way.
        slow = self._clock.call_later(_SLOW_LOOK, partial(self._mark_slow, loop))
        try:
            with self._guarded(loop):
                await self._runner.take_turn(loop)
        finally:
            slow.cancel()
            loop.turn = None
            if loop.timing.slow:
                loop.timing = replace(loop.timing, slow=False)
            self.arm(loop)

    def _mark_slow(self, loop: Loop) -> None:
        loop.timing = replace(loop.timing, slow=True)
        self.arm(loop)


def _first_due(loop: Loop) -> float | None:
    state = loop.state
    moments = [warning_time(state)]
    if loop.turn is None:
        if not state.paused:
            moments.append(loop.next_at)
        if state.paused or not loop.timing.expiring:
            moments.append(state.expires_at)
        if state.snooze:
            moments.append(state.snooze.until)
    return min((at for at in moments if at is not None), default=None)


def _learn(loop: Loop, observation: Observation) -> None:
    state = loop.state
    # What the very first look finds was there before, so it is no change.
    changed = observation.changed and state.rhythm.at is not None
    if changed:
        state.moved_at = observation.at
    if loop.cadence.adaptive:
        state.rhythm = learn(state.rhythm, loop.cadence.low, observation.at, changed=changed)


def _adaptive_pace(loop: Loop, outcome: Outcome, now: float) -> Pace:
    if hint := outcome.pace:
        return Pace(pacing.bounded(loop.cadence, hint.wait), hint.why)
    looked_at = outcome.observation.at if outcome.observation else now
    state = loop.state
    pace = pacing.adaptive(loop.cadence, state.rhythm, looked_at, changed_at=state.moved_at)
    if loop.kind.calls_model and loop.watch_class.agent_use(loop.spec).each_turn:
        calm_for = looked_at - state.moved_at if state.moved_at else state.rhythm.watched
        return pacing.frugal(loop.cadence, pace, calm_for)
    return pace
