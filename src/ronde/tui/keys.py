"""Every key, named once. Hints, help and the palette are all made from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.text import Text

from ronde.model.actions import ACTIONS
from ronde.tui.draw.text import BOLD, DIM, clickable, line

_SHOWN_AS = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→"}
_SPACING = 3


@dataclass(frozen=True)
class Key:
    presses: tuple[str, ...]  # hints show the first
    label: str
    help: str = ""

    @property
    def shown(self) -> list[str]:
        return [_SHOWN_AS.get(press, press) for press in self.presses]


@dataclass(frozen=True)
class Command:
    """What a key does right now. Where room is short, the lowest `rank` loses its hint first."""

    key: Key
    run: Callable[[], object]
    rank: int = 0  # 0: no hint
    label: str = ""  # in place of the key's own


def key(presses: str, label: str, help_text: str = "") -> Key:
    return Key(tuple(presses.split()), label, help_text)


def _action(name: str, help_text: str = "") -> Key:
    action = ACTIONS[name]
    return key(action.key, action.label, help_text or action.help)


LOOP_KEYS = {
    "new": key("/ n", "new", "Start a loop, or say what to do in plain words."),
    "skip": _action("skip"),
    "now": _action("now"),
    "pause": _action("pause", "Stop looking, or look again."),
    "snooze": _action("snooze", "Keep looking, but hold the notices for 20m; or wake."),
    "cancel": _action("cancel"),
    "keep": _action("keep", "Keep it running when the screen closes, or don't."),
    "renew": _action("renew", "Move the loop's expiry to 7 days from now."),
    "undo": key("u", "undo", "Take back the last action."),
    "answer": key("a", "answer", "Read what a loop asks to do, then allow or deny it."),
    "escape": key("escape", "stop", "Close what is on top; else end an adaptive loop."),
}
NEWS_KEYS = {
    "dismiss": key("enter", "dismiss", "Mark the news as read."),
    "details": key("d", "details", "Show all of the news, or else of the selected loop."),
    "ignore": _action("ignore", "Make a rule that hides such a change."),
    "offer": key("o", "use next", "Put the loop that the news offers in the prompt."),
    "copy": key("y", "copy", "Copy the timeline, as Markdown."),
    "next": key("right tab", "next", "Show the next unread news."),
    "previous": key("left shift+tab", "previous", "Show the unread news before."),
    "clear": key("c", "clear all", "Mark all news as read."),
}
SCREEN_KEYS = {
    "list": key("l", "list", "List the pending turns, in time order."),
    "history": key("h", "history", "Search all that has happened."),
    "palette": key("ctrl+p", "palette", "Find a command by name."),
    "help": key("?", "help", "Show the keys."),
    "quit": key("q ctrl+c", "quit", "Close the screen."),
}
MOVE_KEYS = {
    "up": key("up k", "up", "Select the row above."),
    "down": key("down j", "down", "Select the row below."),
    "page_up": key("pageup", "page up", "Go up a page."),
    "page_down": key("pagedown space", "page down", "Go down a page."),
    "first": key("home g", "first", "Go to the top."),
    "last": key("end G", "last", "Go to the end."),
}
KEYS = LOOP_KEYS | NEWS_KEYS | SCREEN_KEYS | MOVE_KEYS


def hints(commands: Sequence[Command], width: int) -> Text:
    """As many as fit, in their own order."""
    shown = [
        (
            command.rank,
            command.key.presses[0],
            command.key.shown[0],
            command.label or command.key.label,
        )
        for command in commands
        if command.rank
    ]
    while len(shown) > 1 and sum(len(h[2] + h[3]) + 1 + _SPACING for h in shown) > width + _SPACING:
        shown.remove(min(reversed(shown), key=lambda hint: hint[0]))
    return Text(" " * _SPACING).join(
        clickable(line((name, BOLD), (f" {label}", DIM)), "key", press)
        for _, press, name, label in shown
    )
