"""The desktop's notifications: notify-send, or osascript on macOS."""

import shutil
import sys
from collections.abc import Mapping

_SESSION_SIGNS = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")


def _program() -> str:
    return "osascript" if sys.platform == "darwin" else "notify-send"


def available(env: Mapping[str, str]) -> bool:
    """Whether the user whose variables these are sits at a desktop that takes notifications."""
    in_session = sys.platform == "darwin" or any(map(env.get, _SESSION_SIGNS))
    remote = env.get("SSH_CONNECTION") and not env.get("DISPLAY", "").startswith(":")
    return in_session and not remote and bool(shutil.which(_program(), path=env.get("PATH", "")))
