"""What every layer can do."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.model.events import Event
from ronde.tui.draw.clock import Now
from ronde.tui.keys import KEYS, Command, key

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

FAR = sys.maxsize


@dataclass
class Field:
    """A line that the user is typing."""

    label: str
    text: str = ""
    placeholder: str = ""


class Layer:
    """The top layer takes the keys and draws the box; the topmost that `fills` draws the body."""

    fills = False
    field: Field | None = None

    def __init__(self, desk: "Desk") -> None:
        self.desk = desk

    def commands(self) -> list[Command]:
        """Only those that apply now."""
        return []

    def footer(self) -> list[Command]:
        return self.commands()

    def title(self) -> Text | None:
        return None

    def position(self) -> str:
        return ""

    def least_rows(self, room: int) -> int:
        """How much of the body a box must leave in view."""
        return 0

    def body(self, width: int, height: int, now: Now) -> list[Text]:
        return []

    def box(self, width: int, most: int, now: Now) -> list[Text]:
        return []

    def press(self, pressed: str) -> bool:
        if self.field and (len(pressed) == 1 or pressed in ("space", "home", "end")):
            return False
        for command in self.commands():
            if pressed in command.key.presses:
                command.run()
                return True
        return False

    def escape(self) -> bool:
        """Whether something closed."""
        self.close()
        return True

    def close(self) -> None:
        self.desk.close(self)

    def move(self, rows: int) -> None:
        """By keys, or the mouse's wheel."""

    def click(self, row: str, *, double: bool) -> None:
        """On the row that was made clickable under that name."""

    def edited(self) -> None:
        """The field's text has changed."""

    def heard(self, events: Sequence[Event]) -> None:
        """New events have come."""

    def closing(self, also: str = "", label: str = "back") -> Command:
        return Command(key(f"escape {also}", label), self.close, rank=9)

    def moves(self, page: int) -> list[Command]:
        steps = {"up": -1, "down": 1, "page_up": -page, "page_down": page}
        steps |= {"first": -FAR, "last": FAR}
        return [Command(KEYS[name], partial(self.move, rows)) for name, rows in steps.items()]


def bound(name: str, run: Callable[[], object], rank: int = 0, label: str = "") -> Command:
    return Command(KEYS[name], run, rank, label)


def within(place: int, count: int) -> int:
    return max(0, min(place, count - 1))
