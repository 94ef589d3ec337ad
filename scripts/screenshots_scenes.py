"""The scenes of screenshots/: the real program in tmux, watching real servers on loopback.

To add one, write a function with @scene that opens a screen and shoots it.
"""

import os
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from scripts.screenshots_picture import save_png
from tests.support.cli import RONDE, Cli
from tests.support.nginx import Nginx
from tests.support.system import eventually
from tests.support.tmux import Tmux
from tests.support.web import WebServer

ROOT = Path(__file__).resolve().parent.parent
SCENES = {}

CRASH = """\
INFO  Booting worker with pid 812
Traceback (most recent call last):
  File "app/settings.py", line 14, in <module>
    DATABASE = os.environ["DATABASE_URL"]
KeyError: 'DATABASE_URL'
INFO  Worker exiting (pid 812)
"""
PRICES = (
    "<h1>Plans</h1><p>Starter: free</p><p>Team: ${} a month, {} seats</p><p>Support by mail</p>"
)


def busy(request):
    time.sleep(random.choice([0.03, 0.04, 0.04, 0.06, 0.09]))
    return "ok"


def scene(function):
    SCENES[function.__name__] = function


class Studio(ExitStack):
    """A scratch folder, a home and a tmux, all gone after the scene."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        os.environ["RONDE_HOME"] = str(self.folder / "home")
        self.cli = Cli(self.folder)
        self.cli.configure('notify = "none"')
        self.callback(self.cli.close)
        self._tmux = Tmux(self.folder)
        self.callback(self._tmux.close)

    def serve(self, reply="ok"):
        server = WebServer(reply)
        self.callback(server.stop)
        return server

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def open(self, *words, size=(80, 24), **env):
        return self._tmux.open([*RONDE, *words], size, **env)

    def shoot(self, window, name, *texts, terminal="dark"):
        """Once all the `texts` are on the screen."""
        plain = window.shows(*texts, patience=40)
        for private in (self.folder, ROOT, Path.home()):
            assert f"{private}/" not in plain, f"{name} shows a path of this machine"
        path = ROOT / "screenshots" / f"{name}.png"
        save_png(window.text(styled=True), int(window.fact("pane_width")), terminal, path)
        print(path.relative_to(ROOT))


@scene
def empty(studio):
    studio.shoot(studio.open(), "empty", "Nothing is being watched")


@scene
def day(studio):
    app, api, prices = studio.serve(busy), studio.serve(busy), studio.serve(PRICES.format(49, 10))
    proxy = studio.enter_context(Nginx(studio.folder, f"location / {{ proxy_pass {app.url}; }}"))
    studio.write("app.log", CRASH)
    studio.write("queue", "0 jobs waiting\n")
    studio.write(
        "loops.toml",
        f"""loop = [
        {{name="shop", kind="site", target="{proxy.url}/health", every="5m", logs="cat app.log"}},
        {{name="api", kind="site", target="{api.url}/ready", every="30s"}},
        {{name="pricing", kind="page", target="{prices.url}/plans", every="1h"}},
        {{name="queue", kind="cmd", target="cat queue", min="2m"}},
        ]""",
    )
    screen = studio.open("-f", "loops.toml")
    screen.shows("0 jobs waiting")
    for turn in range(2, 8):
        for name in ("shop", "api", "queue"):
            studio.cli("now", name)
        eventually(lambda turn=turn: len(app.requests) >= turn)
    screen.hides("Started")
    studio.shoot(screen, "quiet", "4 loops · quiet")

    screen.type(f"/10s {api.url}/ready --contains ok --slow 2s")
    studio.shoot(screen, "prompt", "--slow 2s", "every 10s")
    screen.press("C-u")
    screen.type("what's running?\r")
    studio.shoot(screen, "pending", "Pending turns")
    screen.press("l", "C-p")
    studio.shoot(screen, "palette", "Commands")
    screen.type("help\r")
    studio.shoot(screen, "help", "Help")
    screen.press("?")

    app.stop()
    studio.cli("now", "shop")
    studio.shoot(screen, "down", "502", "DATABASE_URL")
    studio.shoot(screen, "down-light", "502", terminal="light")
    studio.shoot(studio.open(size=(40, 10), NO_COLOR="1"), "small-no-colour", "502")
    app.start()
    studio.cli("now", "shop")
    studio.shoot(screen, "recovered", "It was")
    screen.press("Enter")

    prices.reply = PRICES.format(59, 8)
    studio.cli("now", "pricing")
    studio.shoot(screen, "changed", "$59")
    screen.press("Enter", "h")
    studio.shoot(screen, "history", "History", "$59")


@scene
def demo(studio):
    screen = studio.open("demo")
    screen.shows("It was down", patience=40)
    screen.press("Enter")
    for name, texts in (
        ("deploy", ("is failing", "DATABASE_URL")),
        ("regression", ("test_discount", "Simplify the discount")),
        ("reply", ("Squash the two migrations",)),
    ):
        studio.shoot(screen, name, *texts)
        screen.press("c")
    screen.press("q")
    assert screen.exit_code() == 0


def main(names):
    (ROOT / "screenshots").mkdir(exist_ok=True)
    for name in ("NO_COLOR", "TMUX"):
        os.environ.pop(name, None)
    for name in names or SCENES:
        if name not in SCENES:
            sys.exit(f"There is no scene {name}. The scenes are {', '.join(SCENES)}.")
        with Studio() as studio:
            SCENES[name](studio)


if __name__ == "__main__":
    main(sys.argv[1:])
