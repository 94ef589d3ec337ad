"""A sheet of text that scrolls: the details of a story or a loop, and the help."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.ipc.messages import Reply, Search
from ronde.model.events import Event
from ronde.model.view import LoopView
from ronde.text.clean import count
from ronde.text.timeline import markdown
from ronde.tui.draw.clock import Now
from ronde.tui.draw.events import in_full
from ronde.tui.draw.loops import facts
from ronde.tui.draw.text import BOLD, DIM, line
from ronde.tui.keys import Command, key
from ronde.tui.layers.base import Layer, bound, within
from ronde.tui.state.news import Story

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

_LONGEST_THREAD = 500
_RECENT = 20


class Reader(Layer):
    fills = True

    def __init__(
        self,
        desk: "Desk",
        title: str,
        write: Callable[[int], list[Text]],
        closed_by: str = "",
        extra: Sequence[Command] = (),
    ) -> None:
        """`write` gives the whole text, for a width."""
        super().__init__(desk)
        self._title = title
        self._write = write
        self._closed_by = closed_by
        self._extra = extra
        self._lines: list[Text] = []
        self._width = self._top = 0
        self._height = 1

    @property
    def at_end(self) -> bool:
        return bool(self._width) and self._top + self._height >= len(self._lines)

    def rewrite(self, write: Callable[[int], list[Text]]) -> None:
        self._write, self._width = write, 0

    def title(self) -> Text:
        return line((self._title, BOLD))

    def position(self) -> str:
        total = len(self._lines)
        last = min(total, self._top + self._height)
        return f"{self._top + 1}–{last} of {total}" if total > self._height else ""

    def body(self, width: int, height: int, now: Now) -> list[Text]:
        if width != self._width:
            self._width, self._lines = width, self._write(width - 3)
        self._height = height
        self._top = within(self._top, len(self._lines) - height + 1)
        return [line("  ", text) for text in self._lines[self._top : self._top + height]]

    def move(self, rows: int) -> None:
        self._top = max(0, self._top + rows)

    def scrolling(self) -> list[Command]:
        more = Command(key("down", "more"), partial(self.move, 1), 0 if self.at_end else 8)
        return [more, *self.moves(max(1, self._height - 1))]

    def commands(self) -> list[Command]:
        closing = self.closing(f"enter {self._closed_by}")
        return [*self.scrolling(), *self._extra, closing, *self.desk.main.anywhere()]


def show_story(desk: "Desk", story: Story) -> None:
    """At once with what is at hand, then with the part of the thread that was read before."""

    def writing(thread: Sequence[Event]) -> Callable[[int], list[Text]]:
        def write(width: int) -> list[Text]:
            lines = in_full([*thread, *story.earlier], width, time.time())
            older = f"The history (h) has {count(story.unlisted, 'earlier notice')}."
            return [*lines, line(), line((older, DIM))] if story.unlisted else lines

        return write

    def fetched(reply: Reply) -> None:
        if len(reply.events) > len(story.events):
            reader.rewrite(writing(reply.events[::-1]))

    copy = bound("copy", partial(copy_thread, desk, story.head.thread), 5)
    reader = Reader(desk, f"Details · {story.head.loop}", writing(story.events), "d", [copy])
    desk.open(reader)
    desk.request(Search(thread=story.head.thread, limit=_LONGEST_THREAD), fetched, lambda _: None)


def show_loop(desk: "Desk", loop: LoopView) -> None:
    def fetched(reply: Reply) -> None:
        now = time.time()
        reader.rewrite(
            lambda width: [*facts(loop, width, now), line(), *in_full(reply.events, width, now)]
        )

    reader = Reader(desk, loop.name, lambda width: facts(loop, width, time.time()), "d")
    desk.open(reader)
    desk.request(Search(loop=loop.name, limit=_RECENT), fetched, lambda _: None)


def copy_thread(desk: "Desk", thread: str) -> None:
    def fetched(reply: Reply) -> None:
        if not reply.events:
            desk.say("That is not in the history, so there is nothing to copy.", "attention")
            return
        own = next((event.copy for event in reply.events if event.copy), "")
        desk.terminal.copy_to_clipboard(own or markdown(reply.events[::-1]))
        # The terminal never says whether it took it.
        desk.say("Sent to the clipboard." + ("" if own else " Also in: ronde log --markdown"))

    desk.request(Search(thread=thread, limit=_LONGEST_THREAD), fetched)
