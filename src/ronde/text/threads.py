"""Work on text that would hold up the event loop."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

_LARGE = 200_000  # characters: any work on more than this would hold the event loop up
_HUGE = 2_000_000
on_event_loop = ContextVar("on_event_loop", default=False)


class NeedsThread(Exception):
    """The work used up the time that it may take on the event loop."""


@cache
def _threads() -> "Executor":
    # Not asyncio's own few threads: name look-ups would queue behind slow patterns there.
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(32, "ronde-text")


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` off the event loop. A pattern releases the GIL while it searches."""
    import asyncio

    return await asyncio.get_running_loop().run_in_executor(_threads(), work)


async def without_blocking(size: int, work: Callable[[], T]) -> T:
    """Do `work` on `size` characters of text, in a thread if it is large or a pattern is slow.

    Small work is tried in place first, which is cheaper, so it must be safe to start again.
    """
    if size <= _LARGE:
        token = on_event_loop.set(True)
        try:
            return work()
        except NeedsThread:
            pass
        finally:
            on_event_loop.reset(token)
    return await in_thread(partial(_then_free, work) if size > _HUGE else work)


def _then_free(work: Callable[[], T]) -> T:
    """glibc would keep what the work has freed: for a parsed page, ten times its size."""
    import ctypes

    result = work()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
    return result
