"""A request for the user's approval."""

from typing import Literal

from msgspec import Struct

Decision = Literal["once", "always", "deny"]


class Question(Struct, frozen=True, kw_only=True):
    title: str  # "run a command"
    action: str  # exactly what would run or be written
    rule: str = ""  # what `--allow` and "allow for this loop" match; empty: asked each time
    id: str = ""  # set by the engine; an answer names it, so it can't land on a newer question
    deadline: float = 0.0  # set by the engine; denied after it
