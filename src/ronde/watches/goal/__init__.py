"""`goal`: a sentence for an agent."""

from msgspec import Struct

from ronde.model.errors import CannotSee
from ronde.model.judgement import Judgement
from ronde.model.options import Kind
from ronde.watches.base import Watch


class Memory(Struct, frozen=True):
    pass


class GoalWatch(Watch[Memory, None]):
    kind = Kind(
        name="goal",
        about="A sentence for an agent.",
        target="SENTENCE",
        words="prose",
        examples=("goal see that the migration finished --agent claude",),
        calls_model=True,
    )
    memory_type = Memory

    async def look(self, memory: Memory) -> None:
        raise CannotSee("goal loops do not run yet")

    def judge(self, memory: Memory, reading: None, now: float) -> Judgement[Memory]:
        return Judgement(memory=memory, summary="")


WATCH = GoalWatch
