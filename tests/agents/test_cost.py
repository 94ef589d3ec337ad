import pytest
from click.testing import CliRunner

from ronde.cli.cost import command
from ronde.model.errors import UsageError


def cost(line):
    return CliRunner().invoke(command, line, catch_exceptions=False).stdout


def test_from_figures(cli):
    done = cli("cost", "--tokens", 12000, "--price", 6, "--passes", 8, "--per-day", 1)
    assert [line.split("   ")[0].strip() for line in done.out.splitlines()] == [
        "$0.072 a pass",
        "$0.58 a day",
        "$17.28 a month",
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("5m see how it goes", ["$20.74 a day", "288 runs", "$5.00 at most"]),
        ("see how it goes --cron '0 9,17 * * 1-5' --max-turns 10", ["2 runs", "$0.72 at most"]),
        ("goal go --criterion a --max-iterations 4", ["$0.58 a day", "8 passes", "$0.58 at most"]),
        ("1h https://a.example --agent claude --price 1", ["A quiet turn is free", "$0.29 a day"]),
        ("1h https://a.example", ["calls no model"]),
    ],
)
def test_from_a_loop(line, expected):
    printed = cost(line)
    assert [words for words in expected if words not in printed] == []


@pytest.mark.parametrize("line", ["", "--price -1", "--tokens nan", "5x go"])
def test_bad_figures_are_refused(line):
    with pytest.raises(UsageError):
        cost(line)
