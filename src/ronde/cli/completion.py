import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, kinds, options and loop names.

    \b
    Examples:
      eval "$(ronde completion bash)"       # in ~/.bashrc
      eval "$(ronde completion zsh)"        # in ~/.zshrc
      ronde completion fish > ~/.config/fish/completions/ronde.fish
    """
    root = context.find_root().command
    click.echo(_SHELLS[shell](root, {}, "ronde", "_RONDE_COMPLETE").source())
