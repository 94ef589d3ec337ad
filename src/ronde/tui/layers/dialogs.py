"""The two offers: to keep loops on quitting, and to restart adaptive ones on continuing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.ipc.messages import Act, Restore
from ronde.model.view import LoopView
from ronde.text.clean import count
from ronde.tui.draw.clock import Now
from ronde.tui.draw.text import ACCENT, BOLD, DIM, cell, dotted, frame, line, paragraphs
from ronde.tui.keys import Command, hints, key
from ronde.tui.layers.base import Layer

if TYPE_CHECKING:
    from ronde.tui.desk import Desk


class _Dialog(Layer):
    """Its keys are on its frame."""

    def footer(self) -> list[Command]:
        return []

    def framed(self, width: int, most: int, title: str, lines: list[Text]) -> list[Text]:
        foot = hints(self.commands(), width - 5)
        return frame(width, line((title, BOLD)), lines[: max(1, most - 2)], foot, ACCENT)


def _names(loops: Sequence[LoopView]) -> str:
    return ", ".join(loop.name for loop in loops[:50])


class Quitting(_Dialog):
    @property
    def _stopping(self) -> list[LoopView]:
        return [loop for loop in self.desk.board.census.live if not loop.kept]

    def box(self, width: int, most: int, now: Now) -> list[Text]:
        loops = self._stopping
        title = f"Keep {count(len(loops), 'loop')} running" + " in the background" * (width >= 50)
        note = "Kept loops go on with no terminal.\nOthers return with ronde --continue."
        lines = [cell(width - 4, _names(loops)), *paragraphs(note, width - 4, DIM)]
        return self.framed(width, most, title + "?", lines)

    def commands(self) -> list[Command]:
        return [
            Command(key("y b k", "keep"), self._keep, 9),
            Command(key("n q enter", "stop and quit"), self.stop, 9),
            self.closing(label="stay"),
        ]

    def stop(self) -> None:
        self.desk.terminal.leave("`ronde --continue` brings back the loops that stop.")

    def _keep(self) -> None:
        keys = [loop.key for loop in self._stopping]
        farewell = (
            f"Kept {count(len(keys), 'loop')} in the background.\n"
            "`ronde` opens the screen again, and `ronde stop` ends the watch."
        )
        self.desk.request(Act("keep", keys), lambda _: self.desk.terminal.leave(farewell))


class Offers(_Dialog):
    """It doesn't hold the keys: those that it has no use for go to the quiet view."""

    def __init__(self, desk: "Desk", loops: Sequence[LoopView]) -> None:
        super().__init__(desk)
        self._loops = loops

    def box(self, width: int, most: int, now: Now) -> list[Text]:
        lines = [
            line(loop.name, ("  " + dotted([f"{loop.kind} {loop.target}", loop.summary]), DIM))
            for loop in self._loops[:most]
        ]
        return self.framed(
            width, most, f"Restart {count(len(self._loops), 'adaptive loop')}?", lines
        )

    def commands(self) -> list[Command]:
        return [
            Command(key("enter r y", "restart"), self._restart, 10),
            self.closing(label="leave"),
        ]

    def press(self, pressed: str) -> bool:
        return super().press(pressed) or self.desk.main.press(pressed)

    def _restart(self) -> None:
        self.close()
        self.desk.request(Restore([loop.key for loop in self._loops]), self.desk.started)
