"""Reaching the engine, for commands that see or steer its loops."""

from ronde import __version__
from ronde.ipc.client import Client, EngineGone
from ronde.ipc.messages import Hello, Reply, Request
from ronde.model.home import Home


def ask_engine(home: Home, request: Request, *, quick: bool = False) -> Reply | None:
    """None if no engine runs. One that crashed with kept loops is restarted, unless `quick`."""
    if client := Client.find(home, 1.0) if quick else Client.find(home):
        with client:
            try:
                client.ask(Hello(__version__))
            except EngineGone:
                if Client.find(home):
                    raise
            else:
                return client.ask(request)
    if quick or not home.kept_marker.exists():
        return None
    with Client.ensure(home) as client:
        return client.ask(request)
