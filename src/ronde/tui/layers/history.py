"""`h`: all that has happened, newest first, fetched a page at a time."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.ipc.messages import Reply, Search
from ronde.model.errors import RondeError
from ronde.model.events import Event
from ronde.model.times import moment
from ronde.tui.draw import events as drawing
from ronde.tui.draw.clock import Now
from ronde.tui.draw.text import BOLD, DIM, cell, clickable, dotted, frame, line, marker
from ronde.tui.keys import Command, key
from ronde.tui.layers.base import Field, Layer, bound, within
from ronde.tui.layers.reader import copy_thread, show_story
from ronde.tui.state.news import Story
from ronde.tui.state.window import Window

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

PAGE = 100


class History(Layer):
    fills = True

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.events: list[Event] = []
        self._window = Window()
        self._cursor = 0
        self._text = self._loop = ""
        self._answered: tuple[str, str] | None = None  # the search that `events` came from
        self._asking = self._complete = False
        self._preview: tuple[str, int, list[Text]] = ("", 0, [])
        self._fetch()

    def _fetch(self) -> None:
        """One search at a time: what is typed meanwhile makes one more."""
        wanted = (self._text, self._loop)
        same = wanted == self._answered
        enough = self._complete or len(self.events) - self._cursor > PAGE // 2
        if self._asking or (same and enough):
            return

        def fetched(reply: Reply) -> None:
            if not same:
                self.events, self._cursor = [], 0
            self.events += reply.events
            self._answered, self._complete = wanted, len(reply.events) < PAGE
            self._asking = False
            self._fetch()

        def failed(error: RondeError) -> None:
            self._asking = False
            self.desk.say(str(error), "bad")

        self._asking = True
        before = self.events[-1].number if same else None
        search = Search(text=self._text, loop=self._loop, before=before, limit=PAGE)
        self.desk.request(search, fetched, failed)

    def heard(self, events: Sequence[Event]) -> None:
        """At the top of the whole history, it follows the news; elsewhere it holds still."""
        if self._answered != ("", "") or self._asking:
            return
        newest = self.events[0].number if self.events else 0
        fresh = [event for event in reversed(events) if event.number > newest]
        self.events[:0] = fresh
        if self._cursor:
            self._cursor += len(fresh)
            self._window.top += len(fresh)
        elif len(self.events) > 2 * PAGE:
            del self.events[PAGE:]
            self._complete = False

    def title(self) -> Text:
        search = f'"{self._text}"' if self._text else ""
        return line(("History", BOLD), (dotted([" ", self._loop, search])[1:], DIM))

    def position(self) -> str:
        more = "" if self._complete else "+"
        return f"{self._cursor + 1:,}/{len(self.events):,}{more}" if self.events else ""

    def body(self, width: int, height: int, now: Now) -> list[Text]:
        if not self.events:
            empty = "Nothing matches." if self._text else "Nothing has happened yet."
            return [line((f"  {empty}", DIM))] if self._answered else []

        def draw(place: int) -> list[Text]:
            event, selected = self.events[place], place == self._cursor
            when = moment(event.at, now.at, seconds=width >= 60)
            named = "" if event.loop in event.title or not event.key else f"{event.loop}: "
            style = BOLD if selected else "" if event.notice else DIM
            lead = line(marker(selected), (f" {when} ", DIM), drawing.glyph(event), " ")
            return [
                clickable(cell(width - 1, lead, (named + event.title, style)), "row", str(place))
            ]

        return self._window.lines(len(self.events), self._cursor, height, draw)

    def box(self, width: int, most: int, now: Now) -> list[Text]:
        """Its height is fixed, so that the list above holds still."""
        if not self.events or most < 12:
            return []
        event, rows = self.events[self._cursor], most // 2 - 2
        if self._preview[:2] != (event.id, width):
            self._preview = (event.id, width, drawing.body(event, width - 4))
        lines = drawing.shortened(self._preview[2], rows, "enter shows all")
        title = line(drawing.glyph(event), " ", event.title)
        return frame(width, title, lines + [line()] * (rows - len(lines)), line(), "")

    def move(self, rows: int) -> None:
        self._cursor = within(self._cursor + rows, len(self.events))
        self._fetch()

    def click(self, row: str, *, double: bool) -> None:
        self.move(int(row) - self._cursor)
        if double:
            self._show()

    def commands(self) -> list[Command]:
        moves = self.moves(max(1, self._window.rows - 1))
        if self.field:
            done = Command(key("enter", "done"), lambda: setattr(self, "field", None), 9)
            return [done, Command(key("escape", "clear"), self.escape, 8), *moves]
        commands = [Command(key("/", "search"), self._search, 8)]
        if self.events:
            thread = self.events[self._cursor].thread
            commands += [
                Command(key("enter d", "details"), self._show, 7),
                Command(key("f", "all loops" if self._loop else "this loop"), self._filter, 5),
                bound("copy", partial(copy_thread, self.desk, thread), 4),
            ]
        return [*commands, *moves, self.closing("h"), *self.desk.main.anywhere()]

    def _search(self) -> None:
        self.field = Field("search", self._text, "words in a title, a diff or a log")

    def _filter(self) -> None:
        self._loop = "" if self._loop else self.events[self._cursor].loop
        self._fetch()

    def _show(self) -> None:
        event = self.events[self._cursor]
        show_story(self.desk, Story(event, (event,)))

    def edited(self) -> None:
        self._text = self.field.text.strip() if self.field else ""
        self._fetch()

    def escape(self) -> bool:
        if self.field is None:
            return super().escape()
        self.field = None
        self.edited()
        return True
