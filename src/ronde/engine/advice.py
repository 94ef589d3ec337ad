"""Asking the agent about a notice."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ronde.engine.explaining import Inquiry
from ronde.engine.loop import Loop
from ronde.model.events import Event

if TYPE_CHECKING:
    from ronde.engine.engine import Engine


class Advisor:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    def consider(self, loop: Loop, events: Sequence[Event], inquiries: Sequence[Inquiry]) -> None:
        """Called after every turn, with the events that it recorded."""
