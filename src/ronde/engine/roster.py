"""Which loops exist: starting, restoring, stopping and ending them."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ronde.engine import endings, incidents, lineage
from ronde.engine.loop import Loop
from ronde.engine.naming import Names, check_room
from ronde.model.errors import UsageError
from ronde.model.events import Event, Finding
from ronde.model.judgement import Ending
from ronde.model.spec import Spec
from ronde.model.state import LoopState
from ronde.model.times import DAY
from ronde.spec.cadence import lifetime_of
from ronde.spec.identity import key_of, name_of, subject_of, wording_of
from ronde.store.database import Stored

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

_FORGOTTEN_AFTER = 30 * DAY
_MOST_ENDED = 200  # kept at hand, for undo and for deliveries


class Origin(Struct, frozen=True):
    """Who starts a loop, and how."""

    env: Mapping[str, str]
    source: str = ""  # the loop file
    kept: bool = False


class Roster:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.loops: dict[str, Loop] = {}  # started in this process; some have ended since
        self.stored: dict[str, Stored] = {}  # the others
        self._ended: dict[str, Loop] = {}  # those of `loops` that have ended, oldest first

    def live(self) -> list[Loop]:
        return [loop for loop in self.loops.values() if loop.live]

    def states(self) -> list[LoopState]:
        stored = [row.state for row in self.stored.values()]
        return stored + [loop.state for loop in self.loops.values()]

    def current(self, loop: Loop) -> Loop:
        """An edit replaces a loop, whose turn or advice may take a moment to wind down."""
        return self.loops.get(loop.key, loop)

    def load(self, rows: Sequence[Stored]) -> None:
        now = self._engine.clock.now()
        for row in rows:
            state = row.state
            idle = now - max(state.stopped_at or 0, state.looked_at or 0, state.started_at)
            awaited = state.kept and not state.ended
            if self._engine.attended and idle > _FORGOTTEN_AFTER and not awaited:
                self._engine.recorder.forget(state.key)
            else:
                self.stored[state.key] = row

    def start(
        self, specs: Sequence[Spec], origin: Origin, *, dropping: Sequence[Loop] = ()
    ) -> list[Loop]:
        """Start these loops, or update the ones that are running. All of it or nothing.

        `dropping` are loops that were taken out of the file.
        """
        keyed = {key_of(spec): spec for spec in specs}
        dropped = {loop.key for loop in dropping}
        staying = {loop.key: loop for loop in self.live() if loop.key not in dropped}
        check_room(keyed, [loop.state for loop in staying.values()], origin.source)
        for loop in dropping:
            self.end(loop, endings.cancelled(loop.state, f"It is no longer in {origin.source}."))
        names = _names_of(staying.values())
        for spec in specs:
            names.reserve(spec.text("name"), spec.kind)
        loops = []
        for key, spec in keyed.items():
            running, name = staying.get(key), name_of(spec)
            if "name" not in spec.options:
                name = running.name if running else names.take(name, spec.kind)
            loops.append(self._admit(key, name, spec, origin, running))
        self._launch([loop for loop in loops if not loop.live and not loop.state.ended])
        return loops

    def _admit(self, key: str, name: str, spec: Spec, origin: Origin, running: Loop | None) -> Loop:
        engine, now = self._engine, self._engine.clock.now()
        written = wording_of(spec)
        if running and running.state.written == written and running.env == origin.env:
            running.state.kept |= origin.kept
            running.state.source = origin.source
            engine.recorder.save(running)
            engine.loop_changed(running)
            return running
        state = LoopState(
            key=key, name=name, spec=spec, subject=subject_of(spec), written=written, started_at=now
        )
        lineage.set_lifetime(state, lifetime_of(spec, by_default=engine.expires_by_default), now)
        once = engine.mode == "once"
        occasion = lineage.Occasion(
            running=bool(running),
            attended=engine.attended,
            once=once,
            from_file=bool(origin.source),
        )
        before, memory = self._take(key), b""
        if before and (carried := lineage.carried_on(before.state, state, occasion)):
            state, memory = carried, before.memory
        state.path, state.source = origin.env.get("PATH", ""), origin.source
        state.kept = origin.kept or bool(running and running.state.kept)
        loop = self._enrol(state, memory, origin.env)
        loop.announced = once and bool(memory or state.looked_at or state.health != "waiting")
        if before and not memory:
            engine.recorder.save(loop, memory=True)
        return loop

    def _take(self, key: str) -> Stored | None:
        if loop := self.loops.pop(key, None):
            self._ended.pop(key, None)
            self._halt(loop)
            return Stored(loop.state, loop.packed_memory())
        row = self.stored.pop(key, None)
        if row and row.state.looked_at and self._engine.mode == "live":
            since = max(row.state.looked_at, row.state.stopped_at or 0)
            gap = max(0.0, self._engine.clock.now() - since)
            row.state.standing = incidents.shifted(row.state.standing, unwatched=gap)
        return row

    def _enrol(self, state: LoopState, memory: bytes, env: Mapping[str, str]) -> Loop:
        loop = self.loops[state.key] = Loop(self._engine, state, env)
        self._engine.recorder.save(loop)
        loop.recall(memory)
        return loop

    def restore(self, keys: Sequence[str], env: Mapping[str, str]) -> list[Loop]:
        """Bring back stopped or ended loops, with their memory."""
        names = _names_of(self.live())
        loops = []
        for key in dict.fromkeys(keys):
            if (key in self.loops and self.loops[key].live) or not (row := self._take(key)):
                continue
            row.state.ended, row.state.name = None, names.take(row.state.name, row.state.spec.kind)
            own_env = {**env, "PATH": row.state.path} if row.state.path else env
            loops.append(self._enrol(row.state, row.memory, own_env))
        self._launch(loops)
        return loops

    def reopen(self, loop: Loop) -> None:
        """Go on in silence with a new watch, since the loop's rules have changed."""
        self._take(loop.key)
        reopened = self._enrol(loop.state, loop.packed_memory(), loop.env)
        reopened.announced = loop.announced
        self._launch([reopened])

    def transform(self, loop: Loop, line: str) -> None:
        """Go on as the loop that `line` describes, under the same key."""
        try:
            spec = lineage.successor(loop.state.spec, line)
        except UsageError as error:
            finding = Finding(title=f"{loop.name} could not go on", detail=f"{line}: {error}")
            self.end(loop, Ending("failed", finding))
            return
        self._take(loop.key)
        name = _names_of(self.live()).take(name_of(spec), spec.kind)
        state = replace(loop.state, spec=spec, became=line, name=name, looked_at=None, summary="")
        state.snooze = state.snooze and replace(state.snooze, memory=b"")
        successor = self._enrol(state, b"", loop.env)
        self._engine.recorder.save(successor, memory=True)
        self._launch([successor])

    def _launch(self, loops: Sequence[Loop]) -> None:
        for loop in loops:
            loop.live, loop.state.stopped_at = True, None
            self._engine.network.adopt(loop)
        self._engine.scheduler.run_now(loops)

    def _halt(self, loop: Loop, *, follow_ups: bool = True) -> None:
        engine, was_live = self._engine, loop.live
        loop.live, loop.next_at, loop.why = False, None, ""
        tasks = [loop.turn, *(loop.follow_ups if follow_ups else ())]
        engine.cancel([task for task in tasks if task])
        engine.network.forget(loop)
        engine.scheduler.arm(loop)
        if was_live and "watch" in vars(loop):
            engine.spawn(engine.close_watch(loop))

    def stop(self, loops: Sequence[Loop]) -> None:
        """Stop looking. The loops can come back, with their memory."""
        now = self._engine.clock.now()
        for loop in loops:
            loop.state.stopped_at = now
            if row := self._take(loop.key):
                self.stored[loop.key] = row
            self._engine.recorder.save(loop)

    def end(self, loop: Loop, ending: Ending, *, beside: Sequence[Event] = ()) -> list[Event]:
        """`beside` are the other events of its last turn."""
        state, cancelled = loop.state, ending.reason == "cancelled"
        events = self._engine.tell(loop, [endings.last_word(state, ending, beside)])
        state.ended, state.stopped_at = ending.reason, self._engine.clock.now()
        state.snooze = state.snooze if cancelled else None  # an undo goes on with it
        self._halt(loop, follow_ups=cancelled)
        self._ended[loop.key] = loop
        if self._engine.attended and len(self._ended) > _MOST_ENDED:
            oldest = self._ended.pop(next(iter(self._ended)))
            self.stored[oldest.key] = Stored(self.loops.pop(oldest.key).state, b"")
            self._engine.loop_changed(oldest)
        return events

    def sweep(self) -> None:
        """Remove the working folders of loops that can no longer come back."""
        now, work = self._engine.clock.now(), self._engine.work
        needed = {s.key for s in self.states() if not s.ended and (s.expires_at or now) >= now}
        for folder in work.iterdir() if work.is_dir() else ():
            if folder.is_dir() and folder.name not in needed:
                shutil.rmtree(folder, ignore_errors=True)


def _names_of(loops: Iterable[Loop]) -> Names:
    names = Names()
    for loop in loops:
        names.reserve(loop.name, loop.kind.name)
    return names
