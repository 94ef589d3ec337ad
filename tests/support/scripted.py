"""A kind whose readings a test sets by hand. It loads as a plug-in would."""

from msgspec import Struct

from ronde.model.errors import CannotSee
from ronde.model.events import Finding
from ronde.model.judgement import Judgement, Problem
from ronde.model.options import Kind
from ronde.watches.base import Watch


class Memory(Struct, frozen=True):
    value: str | None = None


class Scripted(Watch):
    kind = Kind(name="scripted", about="For tests.", target="NAME", examples=("scripted x",))
    memory_type = Memory
    value = "first"
    problem = ""
    failure = None
    gate = None  # an asyncio.Event that a look waits for

    def __init__(self, spec, context):
        super().__init__(spec, context)
        self.looks = []
        self.during_look = lambda: None

    @staticmethod
    def rate_limited(seconds):
        return CannotSee("rate limited", transient=True, retry_after=seconds)

    async def look(self, memory):
        self.looks.append(self.context.clock.now())
        self.during_look()
        if self.gate:
            await self.gate.wait()
        if self.failure:
            raise self.failure
        return self.value, self.problem

    def judge(self, memory, reading, now):
        value, cause = reading
        problem = Problem(cause=cause, finding=Finding(title=cause), recovery="fine again")
        change = Finding(title=f"{memory.value} → {value}")
        return Judgement(
            memory=Memory(value),
            summary=value,
            findings=() if memory.value in (None, value) else (change,),
            problems=(problem,) if cause else (),
            text=value,
        )
