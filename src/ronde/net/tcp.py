"""Opening a bare connection, within a deadline."""

import asyncio
from typing import TYPE_CHECKING

from ronde.net.failures import timed_out, unreachable

if TYPE_CHECKING:
    from ssl import SSLContext


async def connect(
    host: str,
    port: int,
    timeout: float,
    *,
    ssl: "SSLContext | None" = None,
    happy_eyeballs_delay: float | None = None,
) -> asyncio.Transport:
    """The caller closes it. Raises Unreachable."""
    try:
        async with asyncio.timeout(timeout):
            transport, _ = await asyncio.get_running_loop().create_connection(
                asyncio.Protocol, host, port, ssl=ssl, happy_eyeballs_delay=happy_eyeballs_delay
            )
    except TimeoutError:
        raise timed_out(host, timeout) from None
    except OSError as error:
        raise unreachable(error, host) from None
    return transport
