"""The loops on show, and which one is selected."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from rich.cells import cell_len

from ronde.model.view import LoopView
from ronde.text.wording import cadence

LINGER = 10.0  # how long an ended loop stays in view, for undo


class Census:
    """What takes a pass over all loops. It is worked out once for each update, not each key."""

    def __init__(self, loops: Iterable[LoopView]) -> None:
        self.listed = sorted(loops, key=lambda loop: loop.started_at)
        self.live = [loop for loop in self.listed if not loop.ended]
        self.states = Counter(loop.state for loop in self.live)
        self.asking = [loop for loop in self.listed if loop.question]
        self.newest_adaptive = next(
            (loop for loop in reversed(self.live) if loop.adaptive and not loop.kept), None
        )
        self.name_width = max((cell_len(loop.name) for loop in self.listed), default=0)
        self.cadence_width = max((len(cadence(loop)) for loop in self.listed), default=0)
        self.has_notes = any(loop.adaptive or loop.spent for loop in self.listed)
        self.soonest = min(
            (loop.next_at for loop in self.live if loop.next_at and not loop.running), default=None
        )
        self.listed_at = _places(self.listed)

    @cached_property
    def pending(self) -> list[LoopView]:
        return sorted(
            self.live, key=lambda loop: 0 if loop.running else loop.next_at or float("inf")
        )

    @cached_property
    def pending_at(self) -> dict[str, int]:
        return _places(self.pending)


def _places(loops: Sequence[LoopView]) -> dict[str, int]:
    return {loop.key: place for place, loop in enumerate(loops)}


class Board:
    def __init__(self) -> None:
        self.loops: dict[str, LoopView] = {}
        self.census = Census(())
        self._selected = ""
        self._ended_at: dict[str, float] = {}
        self._left = ""  # the loop that was selected when the user ended it

    @property
    def selected(self) -> LoopView | None:
        return self.loops.get(self._selected)

    @property
    def escape_target(self) -> LoopView | None:
        loop = self.selected
        return loop if loop and loop.adaptive and not loop.ended else self.census.newest_adaptive

    def select(self, key: str) -> None:
        self._selected = key

    def leave(self, key: str) -> None:
        """Step off a loop that the user is ending. An undo brings the selection back to it."""
        if key == self._selected:
            self._left = key
            self._selected = self._neighbour(_places(self.census.live).keys() - {key}) or key

    def adopt(self, loops: Sequence[LoopView], now: float) -> None:
        """From a reply, which may be older than an update that came before it."""
        self.update([loop for loop in loops if loop.key not in self.loops], (), now)

    def replace(self, loops: Sequence[LoopView], now: float) -> None:
        self.update(loops, self.loops.keys() - {loop.key for loop in loops}, now)

    def update(self, loops: Sequence[LoopView], gone: Collection[str], now: float) -> None:
        for loop in loops:
            if loop.ended:
                self._ended_at.setdefault(loop.key, now)
            elif self._ended_at.pop(loop.key, None) and loop.key == self._left:
                self._selected = loop.key
            self.loops[loop.key] = loop
        for key in gone:
            self.loops.pop(key, None)
            self._ended_at.pop(key, None)
        if self._selected not in self.loops:
            self._selected = self._neighbour(self.loops.keys())
        self.census = Census(self.loops.values())
        if not self._selected and self.census.listed:
            self._selected = self.census.listed[0].key

    def tidy(self, with_news: Collection[str], now: float) -> float | None:
        """Drop the ended loops that have nothing more to say, and tell when to do it again."""
        leaving = {
            key: at + LINGER
            for key, at in self._ended_at.items()
            if key not in with_news and not self.loops[key].question
        }
        if gone := [key for key, at in leaving.items() if at <= now]:
            self.update((), gone, now)
        return min((at for at in leaving.values() if at > now), default=None)

    def _neighbour(self, among: Collection[str]) -> str:
        listed, place = self.census.listed, self.census.listed_at.get(self._selected, 0)
        nearest_first = listed[place:] + listed[:place][::-1]
        return next((loop.key for loop in nearest_first if loop.key in among), "")
