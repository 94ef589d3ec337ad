"""Calling a loop's agent, within its budget."""

from typing import TYPE_CHECKING

from ronde.engine.loop import Loop
from ronde.model.agent import Answer, Request

if TYPE_CHECKING:
    from ronde.engine.engine import Engine


class Consultant:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    async def consult(self, loop: Loop, request: Request) -> Answer:
        raise NotImplementedError

    def spent(self, loop: Loop) -> str:
        return ""
