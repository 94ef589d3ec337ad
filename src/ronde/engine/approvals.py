"""Questions for the user: one at a time for each loop, and denied unless answered."""

import asyncio
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from ronde.engine.incidents import new_id
from ronde.engine.loop import Loop
from ronde.model.errors import UsageError
from ronde.model.events import Finding, Section
from ronde.model.question import Decision, Question
from ronde.model.times import MINUTE, moment

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

PATIENCE = 15 * MINUTE


class Approvals:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._queues: WeakKeyDictionary[Loop, asyncio.Lock] = WeakKeyDictionary()
        self._answers: dict[str, asyncio.Future[Decision | None]] = {}

    async def ask(self, loop: Loop, question: Question) -> bool:
        async with self._queues.setdefault(loop, asyncio.Lock()):
            rule = question.rule
            if rule and (
                rule in loop.state.allowed
                or any(fnmatchcase(rule, allowed) for allowed in loop.spec.many("allow"))
            ):
                return True
            if not self._engine.attended:
                return False
            decision = await self._put(loop, question)
        if decision == "always" and rule:
            loop.state.allowed.append(rule)
            self._engine.recorder.save(loop)
        return decision in ("once", "always")

    async def _put(self, loop: Loop, question: Question) -> Decision | None:
        engine, now, identity = self._engine, self._engine.clock.now(), new_id()[:8]
        answer: asyncio.Future[Decision | None] = asyncio.Future()
        self._answers[identity] = answer
        finding = Finding(
            type="approval",
            severity="warning",
            title=f"{loop.name} asks to {question.title}",
            detail=f"It is denied at {moment(now + PATIENCE, now)} unless you answer.",
            sections=(Section("", question.action, "code"),),
            data={"question": identity},
            thread=identity,
        )
        (event,) = engine.tell(loop, [finding])
        loop.question = replace(
            question, action=event.sections[0].text, id=identity, deadline=now + PATIENCE
        )
        engine.loop_changed(loop)
        timer = engine.clock.call_later(
            PATIENCE, lambda: None if answer.done() else answer.set_result(None)
        )
        try:
            return await answer
        finally:
            timer.cancel()
            del self._answers[identity]
            loop.question = None
            engine.loop_changed(loop)

    def answer(self, loop: Loop, decision: Decision, identity: str = "") -> Question:
        question = loop.question
        if question is None or self._answers[question.id].done():
            raise UsageError(f"{loop.name} is not asking anything.")
        if identity and identity != question.id:
            raise UsageError(f"{loop.name} is now asking something else. Read it first.")
        self._answers[question.id].set_result(decision)
        return question
