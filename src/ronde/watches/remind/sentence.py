"""Finding the time in `me in 45m to check the canary`, or at the sentence's end."""

import re
from collections.abc import Sequence

from ronde.watches.remind.when import looks_like_time, parse_delay, parse_when

_LONGEST = 6  # words in a time
_IN, _AT = ("in", "dans"), ("at", "à")
_HOW = "as in: remind in 45m check the canary, or: remind at 15:00 call Ana"


def split(sentence: str) -> tuple[str, str, str]:
    """The option (`in` or `at`), its value, and the text. Raises ValueError."""
    words = re.sub(r"^(?:me|moi)\s+", "", sentence, flags=re.I).split()
    sizes = range(min(_LONGEST, len(words)), 0, -1)
    cuts = [(words[:size], words[size:]) for size in sizes]
    if _leads_a_time(words):
        # A time that starts the sentence must be read, even if a later one is easier to.
        for phrase, rest in cuts:
            if timing := _timing(phrase):
                return *timing, _text(rest)
        (parse_delay if words[0].lower() in _IN else parse_when)(words[1])
    # With no "at" or "in", a time must be more than a word that the text could start with.
    cuts = [cut for cut in cuts if len(cut[0]) > 1 or len(cut[0][0]) > 3]
    cuts += [(words[-size:], words[:-size]) for size in sizes]
    for phrase, rest in cuts:
        if timing := _timing(phrase):
            return *timing, _text(rest)
    raise ValueError(f"it needs a time, {_HOW}")


def _leads_a_time(words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0].lower() in _IN + _AT and words[1][0].isdigit()


def _timing(phrase: Sequence[str]) -> tuple[str, str] | None:
    lead = phrase[0].lower()
    value = " ".join(phrase[1:] if lead in _IN + _AT else phrase).rstrip(",:.")
    if lead in _IN:
        try:
            parse_delay(value)
        except ValueError:
            return None
        return "in", value
    # A bare 2h could be a delay or two o'clock.
    if looks_like_time(value) and (lead in _AT or not re.fullmatch(r"\d+h\d*", value)):
        parse_when(value)
        return "at", value
    return None


def _text(words: Sequence[str]) -> str:
    return re.sub(r"^(?:to|that|de) ", "", " ".join(words))
