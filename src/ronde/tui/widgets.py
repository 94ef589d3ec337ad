"""The screen's two widgets. No other is ever made, since Textual leaks removed ones."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.cache import LRUCache
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from ronde.text.clean import clean
from ronde.tui.draw.text import CONSOLE
from ronde.tui.layers.base import Field

_RECENT_LINES = 256
_EDITS = {
    binding.key: binding.action
    for binding in Binding.make_bindings(Input.BINDINGS)
    if binding.action not in ("submit", "copy")
}


def _one_row(text: str) -> str:
    """A command pasted from a script may be continued over several lines."""
    return clean(text).replace("\\\n", "").replace("\n", " ")


@lru_cache(maxsize=1024)
def _combined(*styles: str | Style) -> Style:
    return Style.combine(map(CONSOLE.get_style, styles))


def _segments(text: Text, base: Style) -> list[Segment]:
    """As `Text.render`, which works out every style again for each line."""
    plain, spans = text.plain, text.spans
    cuts = sorted({0, len(plain), *(at for span in spans for at in span[:2])})
    return [
        Segment(plain[start:end], _combined(base, *(s for a, b, s in spans if a <= start < b)))
        for start, end in pairwise(cuts)
    ]


class Lines(Widget):
    """The whole frame. Only the lines that differ are sent to the terminal again."""

    DEFAULT_CSS = "Lines { width: 100%; height: 100%; }"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._lines: Sequence[Text] = ()
        self._strips: list[Strip] = []
        # By identity: an unchanged row is the same object. Holding it keeps its identity its own.
        self._recent: LRUCache[int, tuple[Text, Strip]] = LRUCache(_RECENT_LINES)
        self._width = 0

    def show(self, lines: Sequence[Text], width: int) -> None:
        before, self._lines = self._lines, lines
        if width != self._width:
            self._recent.clear()
        resized, self._width = (len(lines), width) != (len(before), self._width), width
        self._strips = [self._strip(text) for text in lines]
        if resized:
            self.refresh()
        elif changed := [y for y, text in enumerate(lines) if text != before[y]]:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        """With no border or padding, Textual's own pass over each line would only cost time."""
        shown = self._strips[crop.y : crop.bottom]
        strips = [strip.crop_extend(crop.x, crop.right, None) for strip in shown]
        return strips + [Strip.blank(crop.width)] * (crop.height - len(strips))

    @cached_property
    def _base_style(self) -> Style:
        return self.rich_style

    def _strip(self, text: Text) -> Strip:
        if known := self._recent.get(id(text)):
            return known[1]
        segments = _segments(text, self._base_style)
        if (spare := self._width - text.cell_len) > 0:
            segments.append(Segment(" " * spare, self._base_style))
        for line_filter in self.get_line_filters():
            segments = line_filter.apply(segments, self.screen.styles.background)
        strip = Strip(segments, self._width - min(spare, 0)).adjust_cell_length(self._width)
        self._recent[id(text)] = (text, strip)
        return strip


class Entry(Input):
    """The app hands it each key itself, so that keys typed ahead of a redraw keep their order."""

    def __init__(self) -> None:
        super().__init__(select_on_focus=False, compact=True)
        self.cursor_blink = False  # blinking costs more than all the rest of an idle screen
        self._placed: object = None
        self._field: Field | None = None

    def place(self, at: tuple[int, int] | None, width: int) -> None:
        """Over the frame, from that column and row to the right edge; or nowhere."""
        if (at, width) != self._placed:
            self._placed = (at, width)
            self.display = at is not None
            self.styles.offset = at or (0, 0)
            self.styles.width = width - at[0] if at else width
        self.screen.set_focus(self if at else None, scroll_visible=False)

    def load(self, field: Field) -> None:
        text = _one_row(field.text)
        if field is not self._field or text != self.value:
            self._field, self.value, self.placeholder = field, text, field.placeholder
            self.cursor_position = len(text)

    def insert_text(self, text: str) -> None:
        self.replace(_one_row(text), *self.selection)

    async def edit(self, key: str, character: str | None) -> None:
        if key in _EDITS:
            await self.run_action(_EDITS[key])
        elif character:
            self.insert_text(character)
