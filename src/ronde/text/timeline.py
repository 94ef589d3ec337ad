"""An incident's events, ready to paste."""

import re
from collections.abc import Sequence

from ronde.model.events import Event
from ronde.model.times import iso


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", text)


def _fenced(text: str, language: str = "") -> list[str]:
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + language, *text.split("\n"), fence]


def markdown(events: Sequence[Event]) -> str:
    """One heading for each story, then its events in order, with times in UTC."""
    stories: dict[str, list[Event]] = {}
    for event in events:
        stories.setdefault(event.thread, []).append(event)
    lines = []
    for story in stories.values():
        lines += [f"## {_plain(story[0].title)}", ""]
        for event in story:
            lines.append(f"- **{iso(event.at)[:19].replace('T', ' ')} UTC** {_plain(event.title)}")
            body = [_plain(line) + "  " for line in event.detail.splitlines()]
            for section in event.sections:
                body += [f"{_plain(section.heading)}:"] if section.heading else []
                body += _fenced(section.text, "diff" if section.style == "diff" else "")
            body += [f"Proposal: {_plain(event.proposal)}"] if event.proposal else []
            body += [_plain(event.link)] if event.link else []
            lines += [f"  {line}" for line in body]
        lines.append("")
    return "\n".join(lines)
