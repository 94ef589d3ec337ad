"""Noticing that the process was stopped, the machine slept, or the clock was set."""

from collections.abc import Callable

from ronde.model.clock import Clock, Timer

_BEAT = 1.0
_TOLERANCE = 1.5
_NETWORK_GRACE = 30.0  # after a sleep, the network takes a while to come back


class Pulse:
    def __init__(self, clock: Clock, on_jump: Callable[[float, float], None]) -> None:
        """`on_jump` gets the time before and after; the second is earlier if it was set back."""
        self._clock = clock
        self._on_jump = on_jump
        self._wall, self._monotonic = clock.now(), clock.monotonic()
        self._timer: Timer | None = None
        self._grace_until = float("-inf")
        self.interruptions = 0

    def start(self) -> None:
        self.check()
        self._timer = self._clock.call_later(_BEAT, self.start)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def check(self) -> None:
        before, wall, monotonic = self._wall, self._clock.now(), self._clock.monotonic()
        passed, ticked = wall - before, monotonic - self._monotonic
        self._wall, self._monotonic = wall, monotonic
        if passed - ticked > _NETWORK_GRACE:
            self._grace_until = monotonic + _NETWORK_GRACE
        if passed > _BEAT + _TOLERANCE:
            self.interruptions += 1
            self._on_jump(before, wall)
        elif passed < ticked - _TOLERANCE:
            self._on_jump(before + ticked, wall)

    @property
    def just_woke(self) -> bool:
        return self._clock.monotonic() < self._grace_until
