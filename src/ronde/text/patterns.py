"""Users' regular expressions, run under a time limit so that one can't freeze every loop."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ronde.model.errors import CannotSee

if TYPE_CHECKING:
    from regex import Pattern

MASK = "‹ignored›"
_SECONDS = 1.0


def compile_pattern(pattern: str) -> "Pattern[str]":
    """Also the check for options that take a regular expression."""
    import regex

    if not pattern.strip():
        raise ValueError("an empty pattern would match everything. Write one, or remove it.")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(
            f'"{pattern}" is not a regular expression: {error}. Escape special characters with \\.'
        ) from None


@contextmanager
def _in_time(pattern: str) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise CannotSee(
            f'the pattern "{pattern}" takes too long on this text',
            remedy="Simplify it: nested repeats such as (a+)+ can take for ever.",
        ) from None


def _allowance(text: str) -> float:
    return _SECONDS + len(text) / 5_000_000


def matching_line(pattern: str, text: str) -> str | None:
    """The line on which `pattern` first matches, in any letter case."""
    with _in_time(pattern):
        match = compile_pattern(f"(?i){pattern}").search(text, timeout=_allowance(text))
    if match is None:
        return None
    start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - 100)
    return text[start : start + 400].partition("\n")[0].strip()


def matches(pattern: str, text: str) -> list[str]:
    with _in_time(pattern):
        found = compile_pattern(pattern).finditer(text, timeout=_allowance(text))
        return [match[0] for match in found if match[0]]


def apply_ignores(text: str, patterns: Sequence[str]) -> str:
    """Mask each match. A line with nothing else left is dropped, so it may come and go."""
    if not patterns:
        return text
    for pattern in patterns:
        with _in_time(pattern):
            text = compile_pattern(pattern).sub(
                lambda match: "\0" if match[0] else "", text, timeout=_allowance(text)
            )
    lines = (line for line in text.split("\n") if "\0" not in line or line.strip("\0 "))
    return "\n".join(lines).replace("\0", MASK)
