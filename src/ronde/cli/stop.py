import click

from ronde.cli.output import echo
from ronde.ipc.client import Client
from ronde.ipc.messages import Stop
from ronde.model.home import Home


@click.command()
def command() -> None:
    """End the engine, and with it every loop and its commands.

    Nothing is lost: kept loops come back when the engine next starts, and `ronde --continue`
    brings back the others.

    \b
    Example:
      ronde stop
    """
    home = Home.find()
    if client := Client.find(home):
        with client:
            client.ask(Stop())
            client.wait_until_closed()
        echo("Stopped the engine. `ronde --continue` brings its loops back.")
    else:
        home.kept_marker.unlink(missing_ok=True)
        echo("The engine is not running.")
