"""What a loop's agent may spend and do. Every kind takes these options."""

from msgspec import Struct

from ronde.model.options import Option, positive_amount, positive_int
from ronde.model.spec import Spec


def _check_rule(rule: str) -> None:
    if not rule.strip():
        raise ValueError("it is empty. Write a command such as 'git diff *', or edit.")


MAX_TURNS = Option(
    "max-turns", "COUNT", "The most calls to the agent in the loop's life.", positive_int, "200"
)
MAX_TOKENS = Option(
    "max-tokens", "COUNT", "The most tokens in the loop's life.", positive_int, "5000000"
)
MAX_COST = Option(
    "max-cost", "DOLLARS", "The most money in the loop's life.", positive_amount, "5.00"
)
ALLOW = Option(
    "allow",
    "RULE",
    "What the agent may do unasked: a command ('git diff *'), edit, try-patch or loop.md.",
    _check_rule,
    repeat=True,
)
BUDGET_OPTIONS = (MAX_TURNS, MAX_TOKENS, MAX_COST, ALLOW)


class Limits(Struct, frozen=True):
    calls: int
    tokens: int
    cost: float

    @classmethod
    def of(cls, spec: Spec) -> "Limits":
        calls, tokens, cost = (
            spec.text(option.name) or option.default for option in (MAX_TURNS, MAX_TOKENS, MAX_COST)
        )
        return cls(int(calls), int(tokens), float(cost))
