"""Delivering notices to their channels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ronde.engine.loop import Loop
from ronde.model.events import Event
from ronde.model.state import Delivery

if TYPE_CHECKING:
    from ronde.engine.engine import Engine


class Outbox:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    @property
    def pending(self) -> int:
        """How many deliveries are still owed."""
        return 0

    def route(self, loop: Loop, event: Event) -> list[Delivery]:
        """The rows to write with the event, in its turn's transaction."""
        return []

    def send(self, rows: Sequence[tuple[Delivery, Event]]) -> None:
        """Take rows that were just committed, or that an earlier run left."""

    async def close(self) -> None:
        """Make a last, bounded attempt. What is still owed stays in the database."""
