"""Which part of a long list is in view. Only that part is ever drawn."""

from collections.abc import Callable

from rich.text import Text


class Window:
    def __init__(self) -> None:
        self.top = 0
        self.rows = 1  # how many were in view last time

    def lines(
        self, count: int, cursor: int, height: int, draw: Callable[[int], list[Text]]
    ) -> list[Text]:
        """Scroll just enough to show the cursor's row. A row may take more than one line."""
        drawn: dict[int, list[Text]] = {}

        def row(index: int) -> list[Text]:
            if index not in drawn:
                drawn[index] = draw(index)
            return drawn[index]

        def highest_top(last: int) -> int:
            top, used = last, len(row(last))
            while top > 0 and (used := used + len(row(top - 1))) <= height:
                top -= 1
            return top

        if not count or height <= 0:
            return []
        self.top = min(self.top, cursor)
        if self.top and count - self.top < height:
            self.top = min(self.top, highest_top(count - 1))
        if cursor - self.top >= height or self._used(row, cursor) > height:
            self.top = highest_top(cursor)
        lines: list[Text] = []
        self.rows = 0
        while self.top + self.rows < count and len(lines) < height:
            lines += row(self.top + self.rows)
            self.rows += 1
        return lines[:height]

    def _used(self, row: Callable[[int], list[Text]], last: int) -> int:
        return sum(len(row(index)) for index in range(self.top, last + 1))
