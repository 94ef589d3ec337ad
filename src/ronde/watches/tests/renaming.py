"""Which test that is gone lives on in one that is new and fails. Pure."""

import os
import re
from bisect import bisect_left
from collections import Counter, defaultdict

from ronde.watches.tests.results import Results


def moves(gone: set[str], failing: set[str], results: Results) -> dict[str, str]:
    """Pairs each failing test with one that is gone, and had its title in another file or class."""
    by_title = defaultdict(list)
    for name in sorted(gone):
        by_title[_title(name)].append(name)
    former: dict[str, str] = {}
    for new in sorted(failing):
        if new in results.broken:  # a whole file, perhaps moved to another folder
            file = os.path.basename(new)
            inside = {old: old.partition(file)[2] for old in gone if f"/{file}" in f"/{old}"}
            former |= {new + rest: old for old, rest in inside.items()}
        elif namesakes := by_title[_title(new)]:
            former[new] = max(namesakes, key=lambda old: _shared_start(old[::-1], new[::-1]))
    return former


def renames(gone: set[str], failing: set[str], arrived: set[str]) -> dict[str, str]:
    """Pairs each with the likest of its own file or class, if the `arrived` don't replace those."""
    by_group = defaultdict(list)
    for name in sorted(gone):
        by_group[_group(name)].append(name)
    replaced = Counter(map(_group, arrived))
    former = {}
    for new in failing:
        if len(candidates := by_group[_group(new)]) > replaced[_group(new)]:
            at = bisect_left(candidates, new)
            neighbours = candidates[max(at - 1, 0) : at + 1]
            former[new] = max(neighbours, key=lambda old: _shared_start(old, new))
    return former


def _title(test: str) -> str:
    last = re.split(r"::| > | › ", test)[-1]
    return last.rpartition(".")[2] if re.fullmatch(r"[\w.]+", last) else last


def _group(test: str) -> str:
    return test.removesuffix(_title(test))


def _shared_start(first: str, second: str) -> int:
    pairs = zip(first, second, strict=False)
    return next((at for at, (one, other) in enumerate(pairs) if one != other), len(first))
