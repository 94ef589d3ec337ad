"""How likely each commit is to have broken some tests, going by the files that it changed."""

import re
from collections.abc import Iterable

_PROSE = re.compile(
    r"\.(md|rst|adoc|png|svg)$|(^|/)(docs?|\.\w+)/|(^|/)\.|(^|/)(CHANGE|HISTORY|NEWS|LICEN|README)"
)
_PACKAGING = re.compile(
    r"\.(toml|cfg|ini|lock|ya?ml|mod|sum)$|(^|/)(package[\w-]*\.json|setup\.py|requirements\S*)$"
)


def suspicion(files: Iterable[str], clues: str) -> int:
    """`clues` are the failures' names and traces. No commit is ruled out, only tried later."""
    return max((_of_file(file, clues) for file in files), default=1)


def _of_file(file: str, clues: str) -> int:
    if _PROSE.search(file):
        return 1
    if _PACKAGING.search(file):
        return 3
    return 40 if file.rpartition("/")[2] in clues else 20
