"""Reading the TOML that users write."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ronde.model.errors import UsageError
from ronde.model.limits import MAX_FILE_BYTES
from ronde.model.options import Option
from ronde.model.spec import Value
from ronde.spec.build import add_value

_PASTED = {
    "```": "Remove the Markdown fence.",
    "\xa0": "That line holds a non-breaking space: type a plain one.",
    "“": "That line holds curly quotes: type straight ones.",
}
_FLAG_WORDS = {"true": True, "yes": True, "false": False, "no": False}


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """The text, and its top-level table with lower-case keys."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise UsageError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB. Split it.")
        table = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{path} nests too deeply. Values are text or lists of text.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. {_remedy(text, str(error))}"
        ) from None
    try:
        return text, normal_keys(table)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _remedy(text: str, error: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    for sign, remedy in _PASTED.items():
        if sign in line:
            return remedy
    if "scape" in error:
        return "Put a value that holds a backslash in single quotes: '\\d+'"
    return 'Write each setting once, as name = "value".'


def normal_keys(table: dict[str, Any]) -> dict[str, Any]:
    normal = {}
    for key, value in table.items():
        name = key.strip().lower().replace("_", "-")
        if name in normal:
            raise UsageError(f"{name} is written in two ways. Use one spelling.")
        normal[name] = value
    return normal


def add_toml_value(options: dict[str, Value], option: Option, value: object) -> None:
    if not option.metavar:
        flag = _FLAG_WORDS.get(str(value).lower())
        if flag is None:
            raise UsageError(f"{option.name} is a switch. Write {option.name} = true.")
        if flag:
            options[option.name] = True
        return
    if isinstance(value, dict) and option.secret == "header":
        value = [f"{name}: {content}" for name, content in value.items()]
    values = value if isinstance(value, list) else [value]
    if len(values) > 1 and not option.repeat:
        raise UsageError(f"{option.name} takes one value, not a list.")
    for item in values:
        if isinstance(item, bool | list | dict):
            raise UsageError(f'{option.name} takes text: {option.name} = "{option.metavar}"')
        add_value(options, option, str(item), "")
