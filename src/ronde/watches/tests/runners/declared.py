"""How a Python project's tox, make and CI files call its tests, where plain pytest finds fewer."""

import re
import shlex
from pathlib import Path

from ronde.watches.tests import ci
from ronde.watches.tests.files import text_of

_UNITTEST = re.compile(r"(?m)^[^#\n]*-m +unittest((?: +[\w./=-]+)*) *(?:$|\$?\{|&&)")
_DOCTESTS = re.compile(r"(?m)^[^#\n]*?\bpy\.?test( [^#\n&|;]*--doctest-[^#\n&|;]*)")
_COLLECTING = re.compile(
    r"--doctest-modules|--(?:doctest-glob|ignore|ignore-glob)[= ]\S+|(?P<other>--cov \S+|-\S+)|\S+"
)
# tox's name for the project's folder, or for where it installed the package.
_TOX_FOLDER = re.compile(r"^\{\w+\}/")


def _text(folder: Path) -> str:
    return "\n".join([text_of(folder / "tox.ini"), text_of(folder / "Makefile"), *ci.texts(folder)])


def unittest_command(folder: Path) -> str:
    """If they agree on one. pytest would miss what `load_tests` adds."""
    text = _text(folder)
    calls = {re.sub(r" +(-v|-b|--verbose)\b", "", rest).strip() for rest in _UNITTEST.findall(text)}
    if len(calls) != 1 or re.search(r"py\.?test|\bcd |working-directory|changedir", text):
        return ""
    return f"python -m unittest {calls.pop()}".strip()


def pytest_command(folder: Path) -> str:
    """With the options and paths that collect doctests, if they ask for those."""
    call = _DOCTESTS.search(_text(folder))
    arguments = re.sub(r"""["']|\{posargs:?([^}]*)\}""", r"\1", call[1]) if call else ""
    words = ["pytest"]
    for part in _COLLECTING.finditer(arguments):
        path = _TOX_FOLDER.sub("", part[0])
        if part[0].startswith("--") and not part["other"]:
            words.append(part[0].replace(" ", "="))
        elif not part["other"]:
            words += [one for one in (path, f"src/{path}") if (folder / one).exists()][:1]
    return shlex.join(words)
