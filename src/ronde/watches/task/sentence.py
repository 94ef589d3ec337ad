"""What plain code can tell from a sentence, and where a bare `/loop` finds one."""

import re
import shlex
from pathlib import Path

from ronde.model.errors import CannotSee, UsageError
from ronde.model.question import MAX_ACTION_CHARS
from ronde.model.spec import Spec
from ronde.model.times import exact, parse_duration
from ronde.net.address import host_of

LOOP_FILES = ("loop.md", ".claude/loop.md")
CADENCE = ("every", "cron", "min", "max")
NAME_AN_AGENT = (
    "Name one with --agent claude (or anthropic:MODEL, openai:MODEL, ollama:MODEL, exec:COMMAND), "
    'or with agent = "claude" in config.toml.'
)

_URL = re.compile(r"https?://[^\s<>\"«»“”]+", re.I)
_ABOUT_LOGS = re.compile(r"\b(?:logs?|journaux)\b(?! ?in\b)", re.I)
_ABOUT_CONTENT = re.compile(
    r"\b(?:chang\w+|updat\w+|modifi\w+|mise? à jour|new|nouve\w+|price|prix|stock|appears?)\b", re.I
)
_FILLER_WORDS = (
    "a an the and or if is it to of that whether me my for in on at check tell watch see make "
    "le la les un une et ou si de du des que qu il s l d vérifie ouvre dis moi ne pas"
)


def urls_in(sentence: str) -> list[str]:
    """Without the punctuation that the sentence put after them."""
    found = []
    for written in _URL.findall(sentence):
        url = written.rstrip(".,;:!?'")
        if url.endswith(")") and "(" not in url:
            url = url.rstrip(").,;:!?")
        found.append(url)
    return list(dict.fromkeys(found))


def mentions_logs(sentence: str) -> bool:
    return bool(_ABOUT_LOGS.search(_URL.sub("", sentence)))


def name_for(sentence: str) -> str:
    """Its host, or its first telling words, which are easier to type than all of it."""
    if urls := urls_in(sentence):
        return host_of(urls[0]).removeprefix("www.")
    filler = _FILLER_WORDS.split()
    words = [w for w in re.findall(r"\w+", _URL.sub("", sentence).lower()) if w not in filler]
    return "-".join(list(dict.fromkeys(words))[:3])


def refusal_without_agent(spec: Spec) -> UsageError:
    urls = urls_in(spec.target)
    if not urls:
        return UsageError(
            f"A sentence needs an agent, and is never run as a command. {NAME_AN_AGENT} "
            "To watch a command, start with cmd; `ronde --help` lists the other kinds."
        )
    kind = "page" if _ABOUT_CONTENT.search(_URL.sub("", spec.target)) else "site"
    interval = [exact(parse_duration(spec.text("every")))] if "every" in spec.options else []
    words = [*interval, kind, urls[0]]
    for name in spec.options:
        if name in (*CADENCE[1:], "name", "until", "expires") or (name, kind) == ("logs", "site"):
            words += [f"--{name}", spec.text(name)]
    lacks_logs = kind == "site" and mentions_logs(spec.target) and "logs" not in spec.options
    return UsageError(
        f"A sentence needs an agent. {NAME_AN_AGENT} This loop needs none"
        + (" (add --logs COMMAND to have it read the logs):" if lacks_logs else ":"),
        suggestion=shlex.join(words),
    )


def find_loop_file(folder: str) -> Path | None:
    return next((path for name in LOOP_FILES if (path := Path(folder, name)).is_file()), None)


def read_loop_file(folder: str) -> tuple[Path, str]:
    path = find_loop_file(folder) or Path(folder, LOOP_FILES[0])
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_ACTION_CHARS + 1)
    except OSError as error:
        raise CannotSee(f"cannot read {path}: {error.strerror}") from None
    if len(text) > MAX_ACTION_CHARS:
        raise CannotSee(f"{path} is over {MAX_ACTION_CHARS:,} characters", remedy="Shorten it.")
    if not text.strip():
        raise CannotSee(f"{path} is empty", remedy="Write in it what the loop should check.")
    return path, text.strip()
