from pathlib import Path

from ronde.tui.keys import KEYS

MANUAL = Path(__file__).parents[2] / "docs" / "keys.md"


def test_the_manual_names_every_key():
    manual = MANUAL.read_text("utf-8")
    assert [name for key in KEYS.values() for name in key.shown if f"`{name}`" not in manual] == []


async def test_the_help_explains_every_key(stage):
    async with stage.screen(size=(100, 80)) as user:
        user.press("?")
        await user.shows(*(key.help for key in KEYS.values() if key.presses))
        assert [key.label for key in KEYS.values() if key.label + key.help in user.text] == []
