"""Time, injected so that tests never sleep."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    def now(self) -> float:
        """Seconds since the epoch. It jumps when the machine sleeps or its clock is set."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(delay, callback)

    async def sleep(self, delay: float) -> None:
        rung = asyncio.Event()
        timer = self.call_later(delay, rung.set)
        try:
            await rung.wait()
        finally:
            timer.cancel()
