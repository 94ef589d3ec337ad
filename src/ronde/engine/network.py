"""Telling this machine's outage from a site's, so that all loops share one notice."""

import asyncio
import socket
from typing import TYPE_CHECKING

from ronde.engine.incidents import new_id
from ronde.engine.loop import Loop
from ronde.model.errors import CannotSee, Offline, Unreachable
from ronde.model.events import Finding
from ronde.model.times import span
from ronde.net.address import host_of
from ronde.net.failures import TLS_CAUSES

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

_REFERENCE_TIMEOUT = 4.0
_SIGNS = {"route": "there is no route to the network", "resolver": "no DNS resolver answers"}


def has_route() -> bool:
    """Connecting a datagram socket only consults the routing table; nothing is sent."""
    for family, documentation_address in (
        (socket.AF_INET, "192.0.2.1"),
        (socket.AF_INET6, "2001:db8::1"),
    ):
        try:
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect((documentation_address, 9))
        except OSError:
            continue
        return True
    return False


class Network:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._reference: asyncio.Task[bool] | None = None
        self._answers_at_failure: dict[str, int] = {}
        self._suspected: set[str] = set()  # this turn's failure was put down to the host
        self._offline: set[str] = set()
        self._since: float | None = None
        self._thread = new_id()

    async def verify(self, loop: Loop, failure: Unreachable) -> None:
        """Raise Offline if this machine, and not the host, is at fault."""
        engine = self._engine
        if reference := engine.settings.reference:
            if self._reference is None or self._reference.done():
                self._reference = engine.spawn(self._reference_answers(loop))
            if not await asyncio.shield(self._reference):
                raise Offline(f"the reference, {host_of(reference)}, doesn't answer either")
            return
        # macOS reports a missing network as a missing name.
        cause = "route" if failure.cause == "dns" and not has_route() else failure.cause
        if cause not in _SIGNS or engine.mode == "check":
            return
        # A broken domain looks like a missing resolver, unless other hosts answer meanwhile.
        answers = engine.http.remote_answers
        if self._answers_at_failure.setdefault(loop.key, answers) + 1 >= answers:
            raise Offline(f"{_SIGNS[cause]} (looking for {failure.host})")
        self._suspected.add(loop.key)

    async def _reference_answers(self, loop: Loop) -> bool:
        try:
            url = loop.context.expand(self._engine.settings.reference)
            await loop.context.fetch(url, timeout=_REFERENCE_TIMEOUT, follow=False)
        except CannotSee as failure:
            return not isinstance(failure, Unreachable) or failure.cause in TLS_CAUSES
        return True

    def adopt(self, loop: Loop) -> None:
        """A loop that was offline when it stopped: the outage has been told."""
        if loop.state.health == "offline":
            self._offline.add(loop.key)

    def lost(self, loop: Loop, sign: str) -> None:
        if not self._offline:
            self._since, self._thread = self._engine.clock.now(), new_id()
            finding = Finding(
                type="blind",
                severity="warning",
                title="This machine is offline",
                detail=f"{sign[:1].upper()}{sign[1:]}. No site is called down meanwhile.",
                proposal="Check this machine's connection. The loops carry on when it is back.",
                data={"cause": "offline", "transient": True},
                thread=self._thread,
            )
            self._engine.tell(loop, [finding], shared=True)
        self._offline.add(loop.key)
        loop.state.health, loop.state.summary = "offline", "offline · cannot look"
        self._engine.recorder.save(loop)

    def found(self, loop: Loop) -> None:
        """The loop's look got through, or failed for a reason of its own."""
        if loop.key in self._suspected:
            self._suspected.remove(loop.key)
        else:
            self._answers_at_failure.pop(loop.key, None)
        if loop.key not in self._offline:
            return
        self._offline.remove(loop.key)
        self._engine.recorder.save(loop)
        if not self._offline:
            lasted = self._since and self._engine.clock.now() - self._since
            finding = Finding(
                type="sighted",
                title="This machine is back online",
                detail=f"Nothing could be seen for {span(lasted)}." if lasted else "",
                thread=self._thread,
            )
            self._engine.tell(loop, [finding], shared=True)

    def forget(self, loop: Loop) -> None:
        self._offline.discard(loop.key)
        self._answers_at_failure.pop(loop.key, None)
