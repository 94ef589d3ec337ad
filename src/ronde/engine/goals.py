"""`until` and `until-match`. Pure."""

from collections.abc import Sequence

from ronde.model.events import Finding
from ronde.model.judgement import Ending, Judgement
from ronde.model.spec import Spec
from ronde.text.patterns import matching_line

CHANGES = ("changed", "failing", "recovered")


def reached(
    spec: Spec,
    name: str,
    judgement: Judgement[object],
    findings: Sequence[Finding],
    *,
    failing: bool,
    first: bool,
) -> Ending | None:
    until, pattern = spec.text("until"), spec.text("until-match")
    detail = judgement.summary
    if pattern and (line := matching_line(pattern, judgement.text)) is not None and judgement.text:
        why, detail = "it matched", line
    elif until == "ok" and not failing and not judgement.pending:
        why = "it is fine"
    elif until == "fail" and failing:
        why = "it failed"
    elif until == "change" and any(
        finding.type == "changed" or (finding.type in CHANGES and not first) for finding in findings
    ):
        why = "it changed"
    else:
        return None
    return Ending("done", Finding(title=f"{name} is done: {why}", detail=detail))
