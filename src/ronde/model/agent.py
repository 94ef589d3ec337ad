"""The interface between loops and the agents that they consult."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

from ronde.model.errors import RondeError
from ronde.model.question import Question

Approver = Callable[[Question], Awaitable[bool]]


class Request(Struct, frozen=True, kw_only=True):
    instructions: str
    prompt: str
    schema: dict[str, Any] | None = None
    access: Literal["none", "read", "edit"] = "none"


class Usage(Struct, frozen=True):
    """None means that the back end didn't say."""

    tokens: int | None = None
    cost: float | None = None


class Answer(Struct, frozen=True):
    text: str
    data: dict[str, Any] | None = None
    usage: Usage = Usage()


class AgentError(RondeError):
    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage or Usage()


class Backend(Protocol):
    async def ask(self, request: Request, approve: Approver) -> Answer: ...
