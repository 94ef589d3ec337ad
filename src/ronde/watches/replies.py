"""What the kinds that wait for an answer share."""

import re
from datetime import UTC, datetime

from ronde.model.events import Finding
from ronde.model.judgement import Ending
from ronde.text.clean import shorten

_LONGEST_REPLY = 4000


def ending(name: str, why: str, answer: Finding, *, good: bool) -> Ending:
    """The loop's last word, to go beside the finding that tells the answer."""
    title = f"{name} is done: {why}" if good else f"{name} has ended: {why}"
    return Ending("done" if good else "failed", Finding(title=title, link=answer.link))


def excerpt(text: str) -> str:
    return shorten(re.sub(r"\n{3,}", "\n\n", text.strip()), _LONGEST_REPLY)


def unquoted(text: str) -> str:
    """Without the lines that quote someone else."""
    return "\n".join(line for line in text.split("\n") if not line.lstrip().startswith(">"))


def timestamp(written: str | None) -> float:
    """Seconds since the epoch for an ISO 8601 time; 0 for anything else."""
    try:
        at = datetime.fromisoformat(written or "")
        return (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return 0.0
