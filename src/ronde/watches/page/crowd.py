"""First looks take turns: hundreds at once would all hold their pages in memory together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

_AT_ONCE = 4
_LEASE = 0.15  # seconds, after which a slow server no longer keeps the others waiting
_gates: WeakKeyDictionary[object, asyncio.Semaphore] = WeakKeyDictionary()


@asynccontextmanager
async def in_turn(engine: object) -> AsyncIterator[None]:
    """Among the looks that give the same `engine`: anything that they alone share."""
    gate = _gates.setdefault(engine, asyncio.Semaphore(_AT_ONCE))
    await gate.acquire()
    done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    done.add_done_callback(lambda _: gate.release())
    lease = done.get_loop().call_later(_LEASE, done.cancel)
    try:
        yield
    finally:
        lease.cancel()
        done.cancel()
