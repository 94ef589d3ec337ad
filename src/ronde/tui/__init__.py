"""The screen. It schedules nothing: it shows what the engine pushes, and sends it requests.

`state` holds what is known, `draw` turns that into lines, and each of the `layers` is one thing
that can be on top and take the keys. The `desk` joins them, and `app` puts it on a terminal.
"""

import gc
import os
from collections.abc import Sequence

from ronde.model.home import Home
from ronde.model.settings import Settings
from ronde.model.spec import Spec


def open_screen(
    home: Home,
    settings: Settings,
    *,
    specs: Sequence[Spec],
    source: str,
    resume: bool,
    banner: str = "",
) -> int:
    """Raises RondeError if the engine refuses the loops. With a `banner`, no loop can be kept."""
    # Textual reads this when imported; with that protocol, iTerm2 loses composed characters.
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    gc.disable()  # importing makes no garbage, and collecting meanwhile delays the first frame
    from ronde.tui.app import RondeApp
    from ronde.tui.connection import Opening

    app = RondeApp(home, settings, Opening(list(specs), source, resume), banner)
    gc.freeze()
    gc.enable()
    return app.run_on_terminal()
