"""What a loop's agent may cost."""

from ronde.model.spec import Spec


def agent_notes(spec: Spec) -> list[str]:
    return []
