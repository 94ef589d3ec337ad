"""Colours. By default they are the terminal's own, so they suit it whether dark or light."""

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme


def _palette(background: str, foreground: str, colours: str) -> TerminalTheme:
    """`colours` are black, red, green, yellow, blue, magenta, cyan and white."""
    back, fore, *named = (
        Color.parse(f"#{code}").rgb for code in (background, foreground, *colours.split())
    )
    return TerminalTheme(back, fore, named)


PALETTES = {
    "dark": _palette("15181e", "d9dee7", "15181e f47174 7fcf8e e6c072 7aa7f0 c79bf0 6cc5d9 d9dee7"),
    "light": _palette(
        "fcfcfa", "24292f", "24292f c4262e 1a7a3a 946200 1f5fc4 8445bd 0a7186 fcfcfa"
    ),
}


def fixed_theme(name: str) -> Theme:
    palette = PALETTES[name]
    return Theme(
        name=f"ronde-{name}",
        primary=palette.ansi_colors[6].hex,
        background=palette.background_color.hex,
        foreground=palette.foreground_color.hex,
        dark=name == "dark",
    )
