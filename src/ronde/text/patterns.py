"""Users' regular expressions, run so that a slow one holds up only its own loop."""

import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from ronde.model.errors import CannotSee
from ronde.text.redaction import Redactor
from ronde.text.threads import NeedsThread, on_event_loop, without_blocking

if TYPE_CHECKING:
    from regex import Pattern

T = TypeVar("T")

MASK = "‹ignored›"
PLACEHOLDER = "\0"  # stands for MASK while rules run; cleaned text never holds it
_SECONDS = 1.0
_SECONDS_ON_EVENT_LOOP = 0.01


def compile_pattern(pattern: str) -> "Pattern[str]":
    import regex

    if not pattern.strip():
        raise ValueError("an empty pattern would match everything. Write one, or remove it.")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(
            f'"{pattern}" is not a regular expression: {error}. Escape special characters with \\.'
        ) from None


def parse_pattern(pattern: str) -> str:
    """The parser of an option that takes a regular expression."""
    compile_pattern(pattern)
    return pattern


def _within_limit(pattern: str, text: str, search: Callable[[float], T]) -> T:
    """Call `search` with a timeout. Raises CannotSee if the pattern is too slow."""
    if on_event_loop.get():
        try:
            return search(_SECONDS_ON_EVENT_LOOP)
        except TimeoutError:
            raise NeedsThread from None
    allowed = _SECONDS + len(text) / 5_000_000
    timeout = allowed
    began = time.thread_time()
    while time.thread_time() - began < allowed / 2:
        try:
            return search(timeout)
        except TimeoutError:
            # The library counts the CPU time of the whole process, which others may have used.
            timeout *= 2
    raise CannotSee(
        f'the pattern "{pattern}" takes too long on this text',
        remedy="Simplify it: nested repeats such as (a+)+ can take for ever.",
    )


def matching_line(pattern: str, text: str) -> str | None:
    """The line on which `pattern` first matches, in any letter case."""
    compiled = compile_pattern(f"(?i){pattern}")
    match = _within_limit(pattern, text, lambda timeout: compiled.search(text, timeout=timeout))
    return None if match is None else _excerpt(text, match.start())


def _excerpt(text: str, at: int) -> str:
    """The line at this offset. A long one is cut, but never between a secret and its label."""
    start = text.rfind("\n", 0, at) + 1
    line = text[max(start, at - 2000) : at + 2000].partition("\n")[0]
    if len(line) <= 400:
        return line.strip()
    start = max(0, min(at - start, 2000) - 100)
    end = start + 400
    for span in reversed(Redactor().find(line)):
        if span.start < end and span.end > start:
            start = max(0, min(start, span.start - 100))
            end = max(end, span.end)
    return line[start:end].strip()


async def first_matching_line(pattern: str, text: str) -> str | None:
    """`matching_line`, for callers on the event loop."""
    return await without_blocking(len(text), lambda: matching_line(pattern, text))


def _match_ranges(pattern: str, text: str) -> list[tuple[int, int]]:
    compiled = compile_pattern(pattern)

    def search(timeout: float) -> list[tuple[int, int]]:
        ranges = (match.span() for match in compiled.finditer(text, timeout=timeout))
        return [(start, end) for start, end in ranges if end > start]

    return _within_limit(pattern, text, search)


def matches(pattern: str, text: str) -> list[str]:
    return [text[start:end] for start, end in _match_ranges(pattern, text)]


def apply_ignores(text: str, patterns: Sequence[str]) -> str:
    """Mask each match. A line with nothing else left is dropped, so it may come and go."""
    if not patterns:
        return text
    return show_masks(mask_matches(text, patterns)[0])


def matching_lines(pattern: str, text: str) -> str:
    """Only the lines that match. With no pattern, all of them."""
    return show_masks(mask_matches(text, (), only=pattern)[0]) if pattern else text


def _unmatched_ranges(pattern: str, text: str) -> list[tuple[int, int]]:
    """The runs of lines that don't match. Each line is searched alone, as grep does."""
    compiled = compile_pattern(pattern)

    def search(timeout: float) -> list[tuple[int, int]]:
        deadline = time.thread_time() + timeout
        ranges: list[tuple[int, int]] = []
        start = 0
        for number, line in enumerate(text.split("\n")):
            if number % 16 == 0 and time.thread_time() > deadline:
                raise TimeoutError
            end = start + len(line)
            if not compiled.search(line, timeout=timeout):
                goes_on = ranges and ranges[-1][1] == start - 1
                ranges.append((ranges.pop()[0] if goes_on else start, end))
            start = end + 1
        return ranges

    return _within_limit(pattern, text, search)


def mask_matches(
    text: str, patterns: Sequence[str], offsets: Sequence[int] = (), *, only: str = ""
) -> tuple[str, Sequence[int]]:
    """The text with PLACEHOLDER for each match, and where these offsets into it now are.

    First, the lines that don't match `only` are masked whole.
    """
    steps = [partial(_unmatched_ranges, only)] if only else []
    steps += [partial(_match_ranges, pattern) for pattern in patterns]
    for ranges_in in steps:
        pieces = []
        starts = [0]  # of each piece between matches, in the old text
        new_starts = [0]
        for start, end in ranges_in(text):
            pieces.append(text[starts[-1] : start])
            starts.append(end)
            new_starts.append(new_starts[-1] + len(pieces[-1]) + 1)
        pieces.append(text[starts[-1] :])
        text = PLACEHOLDER.join(pieces)
        moved = []
        for offset in offsets:
            index = bisect_right(starts, offset) - 1
            moved.append(new_starts[index] + min(offset - starts[index], len(pieces[index])))
        offsets = moved
    return text, offsets


def show_masks(text: str) -> str:
    """Turn placeholders into masks, and drop the lines that hold nothing else."""
    if PLACEHOLDER not in text:
        return text
    filler = PLACEHOLDER + " "
    lines = (line for line in text.split("\n") if PLACEHOLDER not in line or line.strip(filler))
    return "\n".join(lines).replace(PLACEHOLDER, MASK)
