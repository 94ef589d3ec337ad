"""Choosing from a short list: the loop that some words meant, or a command by its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.tui.draw.clock import Now
from ronde.tui.draw.text import ACCENT, BOLD, DIM, cell, clickable, frame, line, marker
from ronde.tui.keys import MOVE_KEYS, SCREEN_KEYS, Command, key
from ronde.tui.layers.base import Field, Layer, within
from ronde.tui.state.window import Window

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

_TALLEST = 12


@dataclass(frozen=True)
class Choice:
    name: str
    note: str
    run: Callable[[], object]
    key: str = ""


class Picker(Layer):
    def __init__(self, desk: "Desk", title: str, choices: Sequence[Choice]) -> None:
        super().__init__(desk)
        self._title = title
        self._choices = list(choices)
        self._cursor = 0
        self._window = Window()

    def box(self, width: int, most: int, now: Now) -> list[Text]:
        choices = self._choices
        names = min(max((len(choice.name) for choice in choices), default=0), width // 2)
        keys = max((len(choice.key) for choice in choices), default=0)

        def draw(place: int) -> list[Text]:
            choice, selected = choices[place], place == self._cursor
            name = cell(names, (choice.name, BOLD if selected else ""))
            shortcut = (f"{choice.key:<{keys}}  " if keys else "", ACCENT)
            text = line(marker(selected), " ", name, "  ", shortcut, (choice.note, DIM))
            return [clickable(text, "choice", str(place))]

        height = max(1, min(most - 2, _TALLEST))
        lines = self._window.lines(len(choices), self._cursor, height, draw)
        corner = f"{self._cursor + 1} of {len(choices):,}" if len(choices) > height else ""
        lines = lines or [line(("Nothing by that name applies now.", DIM))]
        return frame(width, line((self._title, BOLD)), lines, line(), ACCENT, corner)

    def commands(self) -> list[Command]:
        choose = Command(key("enter", "choose"), self._choose, 9)
        return [choose, *self.moves(_TALLEST), self.closing(label="close")]

    def move(self, rows: int) -> None:
        self._cursor = within(self._cursor + rows, len(self._choices))

    def click(self, row: str, *, double: bool) -> None:
        self._cursor = int(row)
        self._choose()

    def _choose(self) -> None:
        if self._choices:
            self.close()
            self._choices[self._cursor].run()


class Palette(Picker):
    """`ctrl+p`: the commands that apply now."""

    def __init__(self, desk: "Desk", commands: Sequence[Command]) -> None:
        unlisted = {*MOVE_KEYS.values(), SCREEN_KEYS["palette"]}
        choices: dict[object, Choice] = {}
        for command in commands:
            if command.key not in unlisted:
                name, shown = command.label or command.key.label, "".join(command.key.shown[:1])
                choice = Choice(name, command.key.help, command.run, shown)
                choices.setdefault(shown or name, choice)
        selected = desk.board.selected
        title = f"Commands · {selected.name}" if selected else "Commands"
        self._all = list(choices.values())
        super().__init__(desk, title, self._all)
        self.field: Field = Field(">", placeholder="a command's name")

    def edited(self) -> None:
        words = self.field.text.casefold().split()

        def found_in(text: str) -> bool:
            return all(word in text.casefold() for word in words)

        found = [choice for choice in self._all if found_in(f"{choice.name} {choice.note}")]
        self._choices = sorted(found, key=lambda choice: not found_in(choice.name))
        self._cursor = 0
