"""A request for the user's approval."""

from typing import Literal

from msgspec import Struct

Decision = Literal["once", "always", "deny"]
MAX_ACTION_CHARS = 16_000  # nobody reads more before answering, so more is refused


class Question(Struct, frozen=True, kw_only=True):
    title: str  # "run a command"
    action: str  # exactly what would run or be written
    # What `--allow` and "allow for this loop" match: `run:COMMAND`, `edit`, `edit:PATH`,
    # `try-patch` or `loop.md:DIGEST`. With none, it is asked each time.
    rule: str = ""
    id: str = ""  # set by the engine; an answer names it, so it can't land on a newer question
    deadline: float = 0.0  # set by the engine; denied after it
