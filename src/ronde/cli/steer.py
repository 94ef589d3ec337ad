"""`ronde skip NAME`, and every other action on one loop."""

from contextlib import suppress

import click

from ronde.cli.output import echo
from ronde.cli.running import ask_engine
from ronde.ipc.messages import Act, List
from ronde.model.actions import Action
from ronde.model.errors import RondeError, UsageError
from ronde.model.home import Home

_SAMPLES = {"DURATION": "2h"}


def _complete_name(context: click.Context, _: object, incomplete: str) -> list[str]:
    with suppress(RondeError):
        if reply := ask_engine(Home.find(), List(), quick=True):
            return [loop.name for loop in reply.loops if loop.name.startswith(incomplete)]
    return []


def command_for(action: Action) -> click.Command:
    def steer(name: str, argument: str = "") -> None:
        reply = ask_engine(Home.find(), Act(action.name, [name], argument))
        if reply is None:
            raise UsageError(f'No running loop is named "{name}": no loop is running at all.')
        echo(reply.said)

    params: list[click.Parameter] = [click.Argument(["name"], shell_complete=_complete_name)]
    examples = [f"  ronde {action.name} shop"]
    if action.argument:
        params.append(click.Argument(["argument"], default="", metavar=f"[{action.argument}]"))
        examples += (
            [f"{examples[0]} {_SAMPLES[action.argument]}"] if action.argument in _SAMPLES else []
        )
    text = f"{action.help} `ronde list` shows the names.\n\n\b\nExamples:\n" + "\n".join(examples)
    return click.Command(action.name, callback=steer, params=params, help=text)
