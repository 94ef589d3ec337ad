"""Which loops exist: starting, restoring, stopping and ending them."""

import shutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ronde.engine import incidents
from ronde.engine.loop import Loop
from ronde.model.errors import UsageError
from ronde.model.events import Event, Finding
from ronde.model.judgement import Ending
from ronde.model.limits import MAX_LOOPS
from ronde.model.settings import Settings
from ronde.model.spec import Spec
from ronde.model.state import LoopState
from ronde.model.times import DAY, moment
from ronde.spec.cadence import lifetime_of
from ronde.spec.identity import key_of, name_of, subject_of
from ronde.spec.line import parse_line
from ronde.spec.spending import limit_reached
from ronde.store.database import Stored
from ronde.watches import registry
from ronde.watches.base import digest
from ronde.watches.budget import Limits
from ronde.watches.common import COMMON

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

_FORGOTTEN_AFTER = 30 * DAY
_OWN_TO_A_LOOP = ("every", "cron", "min", "max", "timeout")
_INHERITED = {option.name for option in COMMON if option.name not in _OWN_TO_A_LOOP}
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

    def live(self) -> list[Loop]:
        return [loop for loop in self.loops.values() if loop.live]

    def load(self, rows: Sequence[Stored]) -> None:
        now = self._engine.clock.now()
        for row in rows:
            state = row.state
            if (
                not state.kept
                and now - max(state.stopped_at or 0, state.looked_at or 0, state.started_at)
                > _FORGOTTEN_AFTER
                and self._engine.attended
            ):
                self._engine.recorder.forget(state.key)
            else:
                self.stored[state.key] = row

    def start(self, specs: Sequence[Spec], origin: Origin) -> list[Loop]:
        """Start these loops, or update the ones that are running. All of them or none."""
        keyed = {key_of(spec): spec for spec in specs}
        names = {loop.name.casefold(): loop for loop in self.live()}
        self._check_room(keyed, names, origin)
        taken = set(names) | {spec.text("name").casefold() for spec in specs}
        suffixes: dict[str, int] = {}
        loops, due = [], []
        for key, spec in keyed.items():
            running = self.loops.get(key)
            running = running if running and running.live else None
            name = running.name if running and "name" not in spec.options else name_of(spec)
            if not running and "name" not in spec.options:
                name = _free_name(name, taken, suffixes)
            loop = self._admit(key, name, spec, origin, running)
            loops.append(loop)
            if loop is not running and not loop.state.ended:
                due.append(loop)
        self._launch(due)
        return loops

    def _check_room(self, keyed: dict[str, Spec], names: dict[str, Loop], origin: Origin) -> None:
        if len(keyed.keys() | {loop.key for loop in names.values()}) > MAX_LOOPS:
            raise UsageError(f"that would be more than {MAX_LOOPS:,} loops. Cancel some first.")
        for key, spec in keyed.items():
            other = names.get(spec.text("name").strip().casefold())
            if other is None or (
                other.key == key and origin.source and origin.source == other.state.source
            ):
                continue
            if other.key != key or other.state.subject != subject_of(spec):
                raise UsageError(
                    f'a loop named "{other.name}" is already running. '
                    "Cancel it, or choose another name."
                )

    def _admit(self, key: str, name: str, spec: Spec, origin: Origin, running: Loop | None) -> Loop:
        engine, now = self._engine, self._engine.clock.now()
        written = digest(spec.kind, spec.target, sorted(spec.options.items()))
        if running and running.state.written == written and running.env == origin.env:
            running.state.kept |= origin.kept
            running.state.source = origin.source
            engine.recorder.save(running)
            engine.loop_changed(running)
            return running
        before = self._take(key)
        state = LoopState(
            key=key, name=name, spec=spec, subject=subject_of(spec), written=written, started_at=now
        )
        self._set_expiry(state)
        memory = b""
        if before and self._carries_on(before.state, state, origin, bool(running)):
            old, memory = before.state, before.memory
            same_expiry = (
                old.spec.text("expires") == spec.text("expires")
                if running
                else old.written == written
            )
            state = replace(
                old, name=name, spec=spec, written=written, paused=old.paused and bool(running)
            )
            if old.became:
                state.name, state.spec = old.name, self._successor(spec, old.became)
            typed_again = engine.attended and not running
            if not same_expiry or typed_again or (old.ended == "expired" and engine.mode == "live"):
                state.ended, state.started_at = None, old.started_at if running else now
                self._set_expiry(state)
        state.path, state.source = origin.env.get("PATH", ""), origin.source
        state.kept = origin.kept or bool(running and running.state.kept)
        loop = self.loops[key] = Loop(engine, state, memory, origin.env)
        loop.announced = (
            bool(memory or state.looked_at or state.health != "waiting") and engine.mode == "once"
        )
        engine.recorder.save(loop, memory=before is not None and not memory)
        return loop

    def _carries_on(self, old: LoopState, new: LoopState, origin: Origin, running: bool) -> bool:
        """Whether this is the old loop with its memory, or a new one that has the same key."""
        kind = registry.load(new.spec.kind).kind
        edited = old.written != new.written
        if old.subject != new.subject or (edited and (old.became or kind.timing)):
            return False
        has_own_end = not kind.wait_until
        if self._engine.attended:
            return running or not (
                has_own_end or old.ended in ("done", "failed", "limit", "cancelled")
            )
        if old.ended in (None, "expired"):
            return True
        if not edited and old.ended == "limit" and limit_reached(old.spend, Limits.of(new.spec)):
            return True  # or a service that restarts would spend without end
        return not edited and (self._engine.mode == "once" or bool(origin.source))

    def _set_expiry(self, state: LoopState) -> None:
        lifetime = lifetime_of(state.spec, by_default=self._engine.expires_by_default)
        self.set_lifetime(state, lifetime)

    def set_lifetime(self, state: LoopState, lifetime: float | None) -> None:
        state.expires_at = lifetime and self._engine.clock.now() + lifetime
        state.expiry_warned = lifetime is not None and lifetime <= DAY

    def _take(self, key: str) -> Stored | None:
        if loop := self.loops.pop(key, None):
            self._halt(loop)
            return Stored(loop.state, loop.packed_memory())
        return self.stored.pop(key, None)

    def restore(self, keys: Sequence[str], env: Mapping[str, str]) -> list[Loop]:
        """Bring back stopped or ended loops, with their memory."""
        taken = {loop.name.casefold() for loop in self.live()}
        suffixes: dict[str, int] = {}
        loops = []
        for key in keys:
            if (key in self.loops and self.loops[key].live) or not (row := self._take(key)):
                continue
            row.state.ended = None
            row.state.name = _free_name(row.state.name, taken, suffixes)
            own_env = {**env, "PATH": row.state.path} if row.state.path else env
            loops.append(Loop(self._engine, row.state, row.memory, own_env))
            self.loops[key] = loops[-1]
            self._engine.recorder.save(loops[-1])
        self._launch(loops)
        return loops

    def _launch(self, loops: Sequence[Loop]) -> None:
        now = self._engine.clock.now()
        for loop in loops:
            state = loop.state
            if state.looked_at and self._engine.mode == "live":
                state.standing = incidents.shifted(
                    state.standing, unwatched=max(0.0, now - state.looked_at)
                )
            loop.live, state.stopped_at = True, None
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
        """One change, one notice: beside another notice, the ending only joins its thread."""
        told = next((event for event in reversed(beside) if event.notice), None)
        finding = ending.finding
        loop.state.ended, loop.state.snooze = ending.reason, None
        loop.state.stopped_at = self._engine.clock.now()
        last_word = replace(
            finding,
            type="ended",
            severity="error" if ending.reason == "failed" else finding.severity,
            data=finding.data | {"reason": ending.reason},
            notice=finding.notice and told is None,
            thread=told.thread if told else finding.thread,
        )
        events = self._engine.tell(loop, [last_word])
        self._halt(loop, follow_ups=ending.reason == "cancelled")
        if self._engine.attended:
            ended = [other for other in self.loops.values() if other.state.ended]
            ended.sort(key=lambda other: other.state.stopped_at or 0)
            for other in ended[:-_MOST_ENDED]:
                self.stored[other.key] = Stored(self.loops.pop(other.key).state, b"")
                self._engine.loop_changed(other)
        return events

    def expire(self, loop: Loop) -> None:
        finding = Finding(
            title=f"{loop.name} has expired, and no longer watches",
            severity="warning",
            detail=f"It started on {moment(loop.state.started_at)}. "
            f"Last seen: {loop.state.summary}",
            proposal="Start it again to go on; --expires never keeps it running.",
        )
        self.end(loop, Ending("expired", finding))

    def cancel(self, loop: Loop, why: str = "") -> None:
        finding = Finding(title=f"{loop.name} was cancelled", detail=why, notice=False)
        self.end(loop, Ending("cancelled", finding))

    def transform(self, loop: Loop, line: str) -> None:
        """Go on as the loop that `line` describes, under the same key."""
        try:
            spec = self._successor(loop.state.spec, line)
        except UsageError as error:
            finding = Finding(title=f"{loop.name} could not go on", detail=f"{line}: {error}")
            self.end(loop, Ending("failed", finding))
            return
        self._take(loop.key)
        taken = {other.name.casefold() for other in self.live()}
        state = replace(
            loop.state,
            spec=spec,
            became=line,
            name=_free_name(name_of(spec), taken, {}),
            looked_at=None,
            summary="",
        )
        successor = self.loops[loop.key] = Loop(self._engine, state, b"", loop.env)
        self._engine.recorder.save(successor, memory=True)
        self._launch([successor])

    def _successor(self, spec: Spec, line: str) -> Spec:
        inherited = {name: value for name, value in spec.options.items() if name in _INHERITED}
        return parse_line(line, spec.folder, Settings(defaults=inherited))

    def sweep(self) -> None:
        """Remove the working folders of loops that can no longer come back."""
        now = self._engine.clock.now()
        states = [row.state for row in self.stored.values()] + [
            loop.state for loop in self.loops.values()
        ]
        needed = {
            state.key for state in states if not state.ended and (state.expires_at or now) >= now
        }
        work = self._engine.work
        for folder in work.iterdir() if work.is_dir() else ():
            if folder.is_dir() and folder.name not in needed:
                shutil.rmtree(folder, ignore_errors=True)


def _free_name(name: str, taken: set[str], suffixes: dict[str, int]) -> str:
    free = name
    while free.casefold() in taken:
        suffixes[name] = suffixes.get(name, 1) + 1
        free = f"{name}-{suffixes[name]}"
    taken.add(free.casefold())
    return free
