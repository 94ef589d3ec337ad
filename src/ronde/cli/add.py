from pathlib import Path

import click

from ronde.cli.line import LineCommand, file_option, line_argument, read_loops
from ronde.cli.output import echo
from ronde.ipc.client import Client
from ronde.ipc.messages import Start


@click.command(cls=LineCommand)
@line_argument
@file_option
def command(line: tuple[str, ...], file: Path | None) -> None:
    """Start a loop that is kept in the background, with no terminal.

    \b
    Examples:
      ronde add 5m https://shop.example/health --name shop
      ronde add github . --notify https://ntfy.sh/my-topic
      ronde add -f loops.toml
    """
    loops = read_loops(line, file)
    with Client.ensure(loops.home) as client:
        echo(client.ask(Start(loops.specs, loops.source, keep=True)).said)
    echo(
        "Kept in the background: `ronde` shows the news, and `ronde cancel NAME` ends it.\n"
        "After a crash or reboot it comes back when ronde next starts; to run it from boot\n"
        "or on another machine, see `ronde schedule --help`."
    )
