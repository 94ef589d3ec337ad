"""The screen's few widgets. They are made once and reused, since Textual leaks removed ones."""

from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from ronde.text.clean import clean
from ronde.tui.draw.text import CONSOLE

_EDITS = {
    binding.key: binding.action
    for binding in Binding.make_bindings(Input.BINDINGS)
    if binding.action not in ("submit", "copy")
}


class Lines(Widget):
    """As tall as its lines. Only those that differ are sent to the terminal again."""

    DEFAULT_CSS = "Lines { height: 0; }"
    ALLOW_SELECT = False

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self.auto_links = False
        self._lines: Sequence[Text] = ()

    def show(self, lines: Sequence[Text]) -> None:
        before, self._lines = self._lines, lines
        if len(lines) != len(before):
            self.styles.height = len(lines)
            self.refresh()
        elif changed := [y for y, text in enumerate(lines) if text != before[y]]:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        text = self._lines[y] if y < len(self._lines) else Text()
        strip = Strip(text.render(CONSOLE)).adjust_cell_length(self.size.width)
        return strip.apply_style(self.rich_style)


class Entry(Input):
    """The app hands it each key itself, so that keys typed ahead of a redraw keep their order."""

    def __init__(self) -> None:
        super().__init__(select_on_focus=False, compact=True)
        self.cursor_blink = False  # blinking costs more than all the rest of an idle screen

    def set_text(self, text: str) -> None:
        if text != self.value:
            self.value = text
            self.cursor_position = len(text)

    def insert_text(self, text: str) -> None:
        self.replace(clean(text).replace("\\\n", "").replace("\n", " "), *self.selection)

    async def edit(self, key: str, character: str | None) -> None:
        if key in _EDITS:
            await self.run_action(_EDITS[key])
        elif character:
            self.insert_text(character)
