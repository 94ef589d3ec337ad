"""How likely each commit is to have broken some tests, going by the files that it changed."""

import re
from collections.abc import Iterable
from pathlib import PurePath

LIKELY = 15  # from here on, a commit changed code that the tests may run
_PROSE = re.compile(
    r"\.(md|rst|txt|adoc|png|svg)$|(^|/)(docs?|\.\w+)/|(^|/)\.|(^|/)(CHANGE|HISTORY|NEWS|LICEN|README)"
)
_PACKAGING = re.compile(
    r"\.(toml|cfg|ini|lock|ya?ml|mod|sum)$|(^|/)(package[\w-]*\.json|setup\.py|requirements\S*)$"
)
_TESTS = re.compile(r"(?<![a-z])(tests?|specs?)(?![a-z])|Tests?\.")
_WORD = re.compile(r"[a-z0-9]+")


def suspicions(commits: Iterable[Iterable[str]], clues: str) -> list[int]:
    """For each commit, given as its files. `clues` are the failures' names and traces.

    No commit is ruled out, only tried later.
    """
    words = set(_WORD.findall(clues.lower()))
    return [max((_of_file(file, words) for file in files), default=1) for files in commits]


def _of_file(file: str, clues: set[str]) -> int:
    if _PACKAGING.search(file) and not file.startswith("."):
        return 3
    if _PROSE.search(file):
        return 1
    # A failure in test_cart.py also names cart.py.
    is_named = clues.issuperset(_WORD.findall(PurePath(file).stem.lower()))
    if _TESTS.search(file):
        return LIKELY if is_named else 3
    return 80 if is_named else 20
