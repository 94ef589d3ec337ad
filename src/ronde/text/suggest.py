from collections.abc import Iterable


def nearest(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence that suggests the closest known word, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word[:100], list(known), 1, 0.6)
    return f" Did you mean {prefix}{close[0]}?" if close else ""
