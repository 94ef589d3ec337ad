"""What to do about a known kind of cause in a log. An unknown one gets no proposal. Pure."""

import re
from collections.abc import Sequence

_NAME = r"""["'`$]*(?P<name>[A-Z][A-Z0-9_]{2,80})["'`]*"""
_LONG_NAME = r"""["'`$]*\b(?P<name>[A-Z][A-Z0-9]{0,40}_[A-Z0-9_]{1,80})["'`]*"""
_VARIABLE = r"(?i:env(?:ironment)?[ _-]?var(?:iable)?s?)"
_UNSET = (
    r"(?:is |was )?(?i:not (?:set|defined|found|present)|missing|required|undefined|unset"
    r"|must be set|unbound variable|parameter (?:null or )?not set)"
)
_MISSING_VARIABLE = [
    re.compile(pattern)
    for pattern in (
        rf"(?:KeyError|key not found): {_LONG_NAME}",
        rf"(?i:missing|required|undefined|unset) (?:required )?{_VARIABLE}:? {_NAME}",
        rf"{_VARIABLE}(?: not found| is not set| missing): {_NAME}",
        rf"{_VARIABLE} {_NAME} {_UNSET}",
        rf"(?<![\w]){_NAME} {_VARIABLE} {_UNSET}",
        rf"Set the {_NAME} {_VARIABLE}",
        rf"^(?!.*(?:Name|Reference)Error).*?{_LONG_NAME}:? {_UNSET}",
        rf"Could not resolve placeholder {_LONG_NAME}",
    )
]
_ENVIRON_KEY = re.compile(rf"^KeyError: {_NAME}$")
_PORT_IN_USE = re.compile(
    r"eaddrinuse|address already in use|port is already allocated|port \d+ (?:\w+ ){0,2}in use"
)
_PORT = re.compile(r"(?:[\d\]:t]:|\s:|port |', )(\d{2,5})\b(?![:.]\d)")
_OUT_OF_MEMORY = re.compile(
    r"out ?of ?memory|oom[ _-]?kill|\bmemoryerror|cannot allocate memory|memory quota (?:vastly )?"
    r"exceeded|allowed memory size of|memory allocation of \d+ bytes failed"
)
_HINT = re.compile(r"[A-Z]{3}|[Mm]emory|oom|in use|allocated")  # spares most lines the rest


def for_line(text: str) -> str:
    if not _HINT.search(text):
        return ""
    lower = text.lower()
    if _PORT_IN_USE.search(lower):
        ports = _PORT.findall(lower)
        subject = f"Port {ports[-1]}" if ports else "Its port"
        return f"{subject} is already in use. Stop the process that holds it, or use another port."
    if _OUT_OF_MEMORY.search(lower):
        return "It ran out of memory. Raise its memory limit, or find what uses more than before."
    found = next(filter(None, (pattern.search(text) for pattern in _MISSING_VARIABLE)), None)
    return _set_variable(found["name"]) if found else ""


def _set_variable(name: str) -> str:
    return f"Set {name} in the app's environment, or roll back."


def for_crash(text: str, trace: Sequence[str]) -> str:
    if key := _ENVIRON_KEY.match(text):
        # A dictionary's key looks the same, so the code that raised it has the last word.
        code = [line for line in trace if line.startswith("    ")][-4:]
        if any(re.search(r"environ|\benv\b|raise KeyError\(key\)", line) for line in code):
            return _set_variable(key["name"])
        if any("[" in line for line in code):
            return ""
    return for_line(text)
