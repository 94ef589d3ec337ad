"""Splitting a typed line into words, and putting words back together."""

import re
import shlex

from ronde.model.errors import UsageError

# A quote counts only around a whole word or value, so that prose needs no escaping.
_WORD = re.compile(
    r"""(?P<lead>--[\w-]+=)?(?:(?P<quoted>(?:'[^']*'|"(?:[^"\\]|\\.)*")+)(?=\s|$)|(?P<bare>\S+))"""
)
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)\"""")


def _unquote(piece: re.Match[str]) -> str:
    return piece[1] if piece[1] is not None else piece[2].replace('\\"', '"')


def split(line: str) -> list[str]:
    words: list[str] = []
    for match in _WORD.finditer(line):
        lead, bare = match["lead"] or "", match["bare"]
        if bare is None:
            words.append(lead + _PIECE.sub(_unquote, match["quoted"]))
        elif bare == "--" and not lead:
            try:
                return [*words, bare, *shlex.split(line[match.end() :])]
            except ValueError:
                raise UsageError("a quote after -- is not closed. Close it.") from None
        elif bare[0] in "'\"" and bare[0] not in line[match.start("bare") + 1 :]:
            raise UsageError(f"a quote ({bare[0]}) is not closed. Close it.")
        else:
            words.append(lead + bare)
    return words


def join(words: list[str]) -> str:
    """The line that `split`, or a shell, reads back as these words."""
    return shlex.join(words)
