"""The dates of the certificates along a redirect chain."""

import asyncio
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from ronde.model.errors import Unreachable
from ronde.model.times import MINUTE
from ronde.net.failures import TLS_CAUSES
from ronde.net.http import Http, Response
from ronde.net.tls import Trust, certificate_end
from ronde.watches.context import Context

# A resumed TLS session shows no certificate, so this also bounds how long a bad one can hide.
_FRESH_FOR = 15 * MINUTE
_TIMEOUT = 5.0

_Lookup = tuple[float, asyncio.Task[float | Unreachable | None]]
_lookups: WeakKeyDictionary[Http, dict[tuple[str, int, Trust], _Lookup]] = WeakKeyDictionary()


async def _look_up(host: str, port: int, trust: Trust) -> float | Unreachable | None:
    try:
        return await certificate_end(host, port, trust, _TIMEOUT)
    except Unreachable as failure:
        return failure if failure.cause in TLS_CAUSES and "trusted" not in str(failure) else None


async def certificate_ends(response: Response, trust: Trust, context: Context) -> dict[str, float]:
    """For each HTTPS host on the way, when its certificate ends. Loops share the lookups."""
    if trust.insecure or response.proxy:
        return {}
    known = _lookups.setdefault(context.http, {})
    now = context.clock.now()
    ends = {}
    for url in response.urls:
        if not url.startswith("https:"):
            continue
        parts = urlsplit(url)
        key = (parts.hostname or "", parts.port or 443, trust)
        if key not in known or not 0 <= now - known[key][0] < _FRESH_FOR:
            known[key] = (now, asyncio.create_task(_look_up(*key)))
        task = known[key][1]
        end = task.result() if task.done() else await asyncio.shield(task)
        if isinstance(end, Unreachable):
            known.pop(key, None)
            raise end
        if end is not None:
            if end < now:
                known.pop(key, None)
            ends[context.clean(parts.netloc)] = end
    return ends
