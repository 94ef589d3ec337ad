"""One whole frame: how the height is shared, from the footer up."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.tui.draw.clock import Now
from ronde.tui.draw.events import shortened
from ronde.tui.draw.loops import summary
from ronde.tui.draw.text import ACCENT, BOLD, DIM, TONES, line, paragraphs, spread
from ronde.tui.keys import hints

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

_ROOMY = 16  # from this height, blank lines set the parts apart
_BLANK = line()
_SIGNS = {"bad": "✖ ", "attention": "! "}


@dataclass(frozen=True)
class Frame:
    """The line being typed, if there is one, goes between `box` and `foot`."""

    header: list[Text]
    body: list[Text]
    box: list[Text]
    foot: list[Text]


def draw(desk: "Desk", width: int, height: int, now: Now) -> Frame:
    now.redraw_at(desk.board.tidy(desk.news.loops, now.at))
    top, roomy = desk.top, height >= _ROOMY
    sheet = next(layer for layer in reversed(desk.layers) if layer.fills)
    gap = [_BLANK] if roomy else []
    footer = line(" ", hints(top.footer(), width - 2))
    alarm = _alarm(desk, width)
    room = height - 2 - len(gap) - len(alarm) - bool(top.field)
    remarks = _remarks(desk, width, min(8, max(1, room // 3)), now)
    room -= len(remarks)
    box = top.box(width, max(0, room - sheet.least_rows(room)), now)[: max(0, room)]
    room = max(0, room - len(box))
    body = sheet.body(width, room, now) if desk.connection.opened.is_set() else []
    if desk.connection.trouble and sheet is desk.main:
        body = [line((text.plain, DIM)) for text in body]
    title = sheet.title() or _standing(desk, now)
    name = line(" ", ("ronde", f"{BOLD} {ACCENT}"), (f" {desk.banner}".rstrip(), ACCENT))
    header = spread(width, line(name, "   ", title), line((f" {sheet.position()} ", DIM)))
    body += [_BLANK] * (room - len(body))
    return Frame([header, *alarm, *gap], body, box, [*remarks, footer])


def _standing(desk: "Desk", now: Now) -> Text:
    if desk.connection.trouble:
        return line(("not watching", f"{BOLD} {TONES['bad']}"))
    if not desk.connection.opened.is_set():
        return line(("starting…", DIM))
    census = desk.board.census
    since = max(desk.last_news_at, census.live[0].started_at if census.live else 0)
    text = summary(census, len(desk.news.stories), since, now)
    if desk.news.backlog:
        text.append(f" · {desk.news.backlog:,} older in the history", DIM)
    return text


def _alarm(desk: "Desk", width: int) -> list[Text]:
    trouble = desk.connection.trouble
    return paragraphs(trouble, width - 1, lead=(" ✖ ", TONES["bad"]))


def _remarks(desk: "Desk", width: int, most: int, now: Now) -> list[Text]:
    lines: list[Text] = []
    for remark in (desk.warning, desk.remark):
        if remark and (remark.until is None or remark.until > now.at):
            now.redraw_at(remark.until)
            sign = (" " + _SIGNS.get(remark.tone, ""), TONES[remark.tone])
            lines += paragraphs(remark.text, width - 1, lead=sign)
    return shortened(lines, most, "h")
