"""The desk on a terminal: keys and clicks go down to it, and its frames come back."""

import asyncio
import os
import time
from collections.abc import Coroutine
from typing import Any

from textual import events
from textual.app import ComposeResult

from ronde.model.errors import RondeError
from ronde.model.home import Home
from ronde.model.settings import Settings
from ronde.tui.connection import Opening
from ronde.tui.desk import Desk
from ronde.tui.draw.clock import Now
from ronde.tui.draw.screen import draw
from ronde.tui.terminal import TerminalApp
from ronde.tui.themes import PALETTES, fixed_theme
from ronde.tui.widgets import Entry, Lines

_SHORTEST_TICK = 0.25  # countdowns that change together are drawn together
_WHEEL = {events.MouseScrollUp: -1, events.MouseScrollDown: 1}


class RondeApp(TerminalApp):
    CSS = """
    Screen { overflow: hidden; }
    Entry { position: absolute; display: none; }
    Entry, Entry:focus { background: transparent; background-tint: transparent; }
    Entry > .input--cursor, Entry > .input--selection {
        background: $background; color: $foreground; text-style: reverse;
    }
    Entry > .input--placeholder { color: $foreground; text-style: dim; }
    """
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    ALLOW_SELECT = False

    def __init__(self, home: Home, settings: Settings, opening: Opening, banner: str = "") -> None:
        fixed = settings.theme in PALETTES and "NO_COLOR" not in os.environ
        super().__init__(home.state / "screen.log", own_colours=not fixed)
        self.desk = Desk(self, home, settings, opening, banner)
        self._lines = Lines()
        self._entry = Entry()
        self._draw_asked = False
        self._tick: asyncio.TimerHandle | None = None
        if fixed:
            self.register_theme(theme := fixed_theme(settings.theme))
            self.ansi_theme_dark, self.ansi_theme_light = PALETTES["dark"], PALETTES["light"]
        self.theme = theme.name if fixed else "ansi-dark"

    def compose(self) -> ComposeResult:
        yield from (self._lines, self._entry)

    def on_mount(self) -> None:
        self.spawn(self._stay_attached())
        self.redraw()

    async def _stay_attached(self) -> None:
        try:
            await self.desk.connection.run()
        except RondeError as refusal:
            self.failure = refusal
            self.exit(return_code=refusal.exit_code)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self.run_worker(work, description="a request")

    def on_resize(self) -> None:
        self.redraw()

    def on_unmount(self) -> None:
        if self._tick:
            self._tick.cancel()

    def redraw(self) -> None:
        """Once, after whatever is already waiting: a burst of keys or updates is one frame."""
        if not self._draw_asked:
            self._draw_asked = self.call_later(self._draw)

    def _draw(self) -> None:
        self._draw_asked = False
        if not self._lines.is_attached:  # the screen closed after this frame was asked for
            return
        now = Now(time.time())
        width = max(20, self.size.width)
        frame = draw(self.desk, width, max(4, self.size.height), now)
        self._lines.show(frame.lines, width)
        self._entry.place(frame.typing_at, width)
        if field := self.desk.top.field:
            self._entry.load(field)
        unread = len(self.desk.news.stories)
        state = "(stopped) " if self.desk.connection.trouble else f"({unread}) " if unread else ""
        self.set_terminal_title(f"{state}ronde")
        if self._tick:
            self._tick.cancel()
        delay = max(_SHORTEST_TICK, now.stale_at - now.at + 0.01)
        self._tick = asyncio.get_running_loop().call_later(delay, self.redraw)

    async def on_event(self, event: events.Event) -> None:
        """Keys skip Textual's focus, which lags: what is typed right after `/` is never a key."""
        if isinstance(event, events.Key | events.Paste):
            self.app_focus = True
            await self._type(event)
        else:
            await super().on_event(event)

    async def _type(self, event: events.Key | events.Paste) -> None:
        desk = self.desk
        if isinstance(event, events.Key):
            # A key just after Esc comes as Alt+key, and alone it would act on the wrong layer.
            character = event.character if event.is_printable and "alt+" not in event.key else None
            name = "enter" if event.key == "ctrl+j" else event.key  # a line feed
            if desk.press((character or "").strip() or name, event.time):
                return
        elif desk.top is desk.main:
            desk.main.prompt()
        layer = desk.top
        if (field := layer.field) is None:
            return
        self._entry.load(field)
        before = self._entry.value
        if isinstance(event, events.Key):
            await self._entry.edit(event.key, character)
        else:
            self._entry.insert_text(event.text.strip("\r\n"))
        if self._entry.value != before:
            field.text = self._entry.value
            layer.edited()
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        target, top = event.style.meta, self.desk.top
        if "key" in target:
            self.desk.press(target["key"], event.time)
        elif (row := target.get("row" if top.fills else "choice")) is not None:
            top.click(row, double=event.chain > 1)
            self.redraw()

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self.desk.top.move(_WHEEL[type(event)])
        self.redraw()

    on_mouse_scroll_down = on_mouse_scroll_up
