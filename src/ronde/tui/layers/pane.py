"""The pane: one story at a time, over the quiet view."""

from functools import partial
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text

from ronde.model.events import Event
from ronde.model.times import moment
from ronde.tui.draw.clock import Now
from ronde.tui.draw.events import brief, colour_of, glyph, shortened, story_lines
from ronde.tui.draw.text import BOLD, DIM, cell, clickable, frame, line, paragraphs
from ronde.tui.keys import Command, hints
from ronde.tui.layers.approval import Approval
from ronde.tui.layers.base import bound
from ronde.tui.layers.loops import snoozing
from ronde.tui.layers.reader import copy_thread, show_story
from ronde.tui.state.news import Story

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

_TALLEST = 20


def _split_title(event: Event, room: int) -> tuple[str, str]:
    """The clauses that fit on the frame, and the rest: `shop is down`, `502 Bad Gateway`."""
    clauses = event.title.split(": ")
    for kept in range(len(clauses), 0, -1):
        if cell_len(start := ": ".join(clauses[:kept])) <= room:
            return start, ": ".join(clauses[kept:])
    return event.loop, event.title


class Pane:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._drawn: tuple[Story, int] | None = None
        self._parts: tuple[list[Text], list[Text], list[Text]] = ([], [], [])

    def commands(self) -> list[Command]:
        desk, story = self._desk, self._desk.news.shown
        if story is None:
            return []
        loop = desk.board.loops.get(story.head.key)
        commands = []
        if loop and self.is_open_question(story):
            commands.append(bound("answer", lambda: desk.open(Approval(desk, loop)), 10))
        commands += [
            bound("dismiss", partial(desk.dismiss, story), 9),
            bound("details", partial(show_story, desk, story), 8),
        ]
        if story.offer:
            commands.append(bound("offer", partial(desk.main.prompt, story.offer), 7))
        if loop and not loop.ended:
            if loop.takes_ignore and story.diff:
                commands.append(bound("ignore", partial(self._ignore, story), 6))
            commands.append(snoozing(desk, loop, 4))
        commands.append(bound("copy", partial(copy_thread, desk, story.head.thread), 3))
        if len(desk.news.stories) > 1:
            commands.append(bound("next", partial(desk.news.turn, 1), 2))
            commands.append(bound("previous", partial(desk.news.turn, -1)))
        return commands

    def _ignore(self, story: Story) -> None:
        from ronde.tui.layers.ignoring import Ignoring

        self._desk.open(Ignoring(self._desk, story))

    def is_open_question(self, story: Story) -> bool:
        loop = self._desk.board.loops.get(story.head.key)
        return bool(loop and loop.question and loop.question.id == story.head.data.get("question"))

    def lines(self, width: int, most: int, now: Now) -> list[Text]:
        news = self._desk.news
        if (story := news.shown) is None:
            return []
        head, inner, several = story.head, width - 4, len(news.stories) > 1
        if self._drawn != (story, width):
            self._drawn, self._parts = (story, width), story_lines(story, inner, now.at)
        happened, steps, before = self._parts
        corner = f"{news.position} of {len(news.stories):,}" if several else ""
        room_for_title = inner - 1 - (len(corner) + 2 if corner else 0)
        on_frame, inside = _split_title(head, room_for_title - 2)
        named = line(glyph(head), " ", (on_frame, BOLD))
        timed = line(named, (f" · {moment(head.at, now.at)}", DIM))
        title = timed if timed.cell_len <= room_for_title else named
        happened = paragraphs(inside, inner, BOLD) + happened
        if head.type == "approval":  # its proposal is the command to answer from a shell
            said = self.is_open_question(story) or story.events[-1] is not head
            steps = [] if said else paragraphs("It has been answered, or has lapsed.", inner, BOLD)
        room = max(1, min(most, _TALLEST) - 2)
        following = []
        if several and room >= 6:
            then = brief(news.following.head, inner, now.at, "next")
            following = [cell(inner, ("─" * inner, DIM)), clickable(then, "key", "right")]
        room -= len(following)
        steps = shortened(steps, max(room // 2, room - len(happened)))
        content = shortened(happened, room - len(steps), "d shows all") + steps
        content += before[: room - len(content)] + following
        foot = hints(self.commands(), inner - 1)
        return frame(width, title, content, foot, colour_of(head), corner)
