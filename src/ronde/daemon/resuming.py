"""Which stopped loops come back."""

from collections.abc import Mapping

from ronde.engine.engine import Engine
from ronde.engine.loop import Loop
from ronde.engine.scheduler import unwatched
from ronde.model.state import LoopState
from ronde.model.view import LoopView
from ronde.spec.cadence import cadence_of
from ronde.watches import registry

_SHORTEST_GAP_TOLD = 5.0


def _stopped(engine: Engine) -> list[LoopState]:
    states = [row.state for row in engine.roster.stored.values()]
    states = [state for state in states if not state.ended and registry.is_kind(state.spec.kind)]
    return sorted(states, key=lambda state: state.started_at)


def restore_kept(engine: Engine, env: Mapping[str, str]) -> None:
    """When the engine starts. A kept loop that expired meanwhile takes its last turn."""
    now = engine.clock.now()
    states = _stopped(engine)
    kept = [state for state in states if state.kept]
    if kept:
        since = max(state.stopped_at or state.looked_at or state.started_at for state in kept)
        if now - since >= _SHORTEST_GAP_TOLD:
            engine.tell(None, [unwatched(since, now, "was not running", notice=True)])
    for state in states:
        state.stopped_at = state.stopped_at or now  # it was running when the engine died
    engine.roster.restore([state.key for state in kept], env)


def resume(engine: Engine, env: Mapping[str, str]) -> tuple[list[Loop], list[LoopView]]:
    """`ronde --continue`: the loops restored, and the adaptive ones to offer."""
    now = engine.clock.now()
    states = [state for state in _stopped(engine) if (state.expires_at or now) >= now]
    last_stop = max((state.stopped_at or 0 for state in states), default=0)
    adaptive = [state for state in states if cadence_of(state.spec).adaptive]
    fixed = [
        state.key
        for state in states
        if state.stopped_at == last_stop and not cadence_of(state.spec).adaptive
    ]
    if fixed and now - last_stop >= _SHORTEST_GAP_TOLD:
        engine.tell(None, [unwatched(last_stop, now, "was closed")])
    offers = [Loop(engine, state, b"", env).view() for state in adaptive]
    return engine.roster.restore(fixed, env), offers
