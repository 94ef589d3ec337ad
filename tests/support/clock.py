import heapq
import itertools

from ronde.model.clock import Clock

START = 1_800_000_000.0  # 2027-01-15 08:00 UTC


class _Timer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


class FakeClock(Clock):
    def __init__(self, start=START):
        self._offset = start
        self._ticks = 0.0
        self._timers = []
        self._order = itertools.count()

    def now(self):
        return self._offset + self._ticks

    def monotonic(self):
        return self._ticks

    def call_later(self, delay, callback):
        timer = _Timer(callback)
        heapq.heappush(self._timers, (self._ticks + delay, next(self._order), timer))
        return timer

    def jump(self, seconds):
        """The machine slept, or its clock was set: only wall time moves."""
        self._offset += seconds

    def freeze(self, seconds):
        """The process was stopped: all time moves, and no timer rings."""
        self._ticks += seconds

    def ring_next(self, until):
        """Ring the next timer due by monotonic time `until`; with none, move there."""
        while self._timers and self._timers[0][0] <= until:
            due, _, timer = heapq.heappop(self._timers)
            if timer.callback:
                self._ticks = max(self._ticks, due)
                timer.callback()
                return True
        self._ticks = max(self._ticks, until)
        return False
