"""Lists of loops, and the keys that steer the selected one."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.ipc.messages import Undo
from ronde.model.actions import ACTIONS
from ronde.model.view import LoopView
from ronde.text.clean import count
from ronde.tui.draw.clock import Now
from ronde.tui.draw.loops import pending_row
from ronde.tui.draw.text import BOLD, DIM, line
from ronde.tui.keys import Command
from ronde.tui.layers.base import Layer, bound, within
from ronde.tui.layers.reader import show_loop
from ronde.tui.state.window import Window

if TYPE_CHECKING:
    from ronde.tui.desk import Desk


class LoopList(Layer):
    fills = True

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self._window = Window()

    def order(self) -> tuple[Sequence[LoopView], Mapping[str, int]]:
        """The loops, and the place of each key."""
        raise NotImplementedError

    def row(self, loop: LoopView, width: int, selected: bool, now: Now) -> list[Text]:
        raise NotImplementedError

    def _cursor(self) -> int:
        selected = self.desk.board.selected
        return self.order()[1].get(selected.key, 0) if selected else 0

    def body(self, width: int, height: int, now: Now) -> list[Text]:
        loops, selected = self.order()[0], self.desk.board.selected

        def draw(place: int) -> list[Text]:
            return self.row(loops[place], width, loops[place] is selected, now)

        return self._window.lines(len(loops), self._cursor(), height, draw)

    def position(self) -> str:
        total = len(self.order()[0])
        return f"{self._cursor() + 1:,}/{total:,}" if total > max(1, self._window.rows) else ""

    def least_rows(self, room: int) -> int:
        return min(len(self.order()[0]) * 2, room // 4)

    def move(self, rows: int) -> None:
        if loops := self.order()[0]:
            self.desk.board.select(loops[within(self._cursor() + rows, len(loops))].key)

    def click(self, row: str, *, double: bool) -> None:
        self.desk.board.select(row)
        if double and (loop := self.desk.board.selected):
            show_loop(self.desk, loop)

    def steering(self, lesser: int = 0) -> list[Command]:
        """`lesser` is the rank of the hints that the quiet view has no room for."""
        desk, loop = self.desk, self.desk.board.selected
        undoable = loop and loop.ended == "cancelled"
        commands = [bound("undo", lambda: desk.request(Undo()), 4 if undoable else lesser)]
        commands += self.moves(max(1, self._window.rows - 1))
        if loop is None:
            return commands
        commands.append(bound("details", partial(show_loop, desk, loop)))
        if loop.ended:
            return commands

        def action(name: str, does: str = "", rank: int = 0) -> Command:
            does = does or name
            return bound(name, partial(desk.act, does, [loop]), rank, ACTIONS[does].label)

        return [
            action("skip", rank=0 if loop.paused else 3),
            action("now", rank=lesser),
            action("pause", "unpause" if loop.paused else "", rank=3 if loop.paused else lesser),
            action("cancel", rank=4),
            action("keep", "release" if loop.kept else ""),
            action("renew"),
            snoozing(desk, loop),
            *commands,
        ]


def snoozing(desk: "Desk", loop: LoopView, rank: int = 0) -> Command:
    argument, label = ("0s", "wake") if loop.snoozed_until else ("", "")
    return bound("snooze", partial(desk.act, "snooze", [loop], argument), rank, label)


class Pending(LoopList):
    """`l`: the turns to come, soonest first."""

    def order(self) -> tuple[Sequence[LoopView], Mapping[str, int]]:
        census = self.desk.board.census
        return census.pending, census.pending_at

    def row(self, loop: LoopView, width: int, selected: bool, now: Now) -> list[Text]:
        return pending_row(loop, self.desk.board.census.name_width, width, selected, now)

    def title(self) -> Text:
        loops = count(len(self.order()[0]), "loop")
        return line(("Pending turns", BOLD), (f" · {loops}, soonest first", DIM))

    def body(self, width: int, height: int, now: Now) -> list[Text]:
        return super().body(width, height, now) or [line(("  No loop is running.", DIM))]

    def commands(self) -> list[Command]:
        return [*self.steering(lesser=2), self.closing("l"), *self.desk.main.anywhere()]
