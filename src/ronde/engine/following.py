"""Reloading a loop file when it is saved."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ronde.engine.incidents import new_id
from ronde.engine.loop import Loop
from ronde.engine.roster import Origin, Roster
from ronde.model.errors import UsageError
from ronde.model.events import Finding
from ronde.model.spec import Spec
from ronde.model.state import LoopState
from ronde.spec.identity import key_of, wording_of

if TYPE_CHECKING:
    from ronde.engine.engine import Engine

_POLL = 0.5


def no_longer_in(roster: Roster, source: str, specs: Sequence[Spec]) -> list[Loop]:
    keys = set(map(key_of, specs))
    return [loop for loop in roster.live() if loop.state.source == source and loop.key not in keys]


class FollowedFile:
    def __init__(
        self, engine: "Engine", states: Sequence[LoopState], origin: Origin, folder: str
    ) -> None:
        self._engine = engine
        self._origin = origin
        self._folder = folder
        self._written = {state.key: state.written for state in states}
        self._loaded = self._seen = self._stamp()
        self._mistake = ""
        self._thread = ""
        self._timer = engine.clock.call_later(_POLL, self._poll)

    def stop(self) -> None:
        self._timer.cancel()

    def catch_up(self, since: float) -> None:
        """Reload the file if it was saved after that time, while nobody followed it."""
        if self._loaded and self._loaded[0] / 1e9 > since:
            self._loaded = ()

    def _stamp(self) -> tuple[int, ...]:
        try:
            found = os.stat(self._origin.source)
        except OSError:
            return ()
        return (found.st_mtime_ns, found.st_size, found.st_ino)

    def _poll(self) -> None:
        self._timer = self._engine.clock.call_later(_POLL, self._poll)
        previous, self._seen = self._seen, self._stamp()
        # An editor may be halfway through saving, so the file must hold still for a moment.
        if self._seen == previous != self._loaded:
            self._loaded = self._seen
            try:
                self._reload()
            except UsageError as error:
                self._tell_mistake(str(error))

    def _reload(self) -> None:
        from ronde.spec.loopfile import load_loops

        roster, path = self._engine.roster, Path(self._origin.source)
        specs = load_loops(path, self._folder, self._engine.settings)
        edited = [spec for spec in specs if self._written.get(key_of(spec)) != wording_of(spec)]
        dropping = no_longer_in(roster, self._origin.source, specs)
        roster.start(edited, self._origin, dropping=dropping)
        self._written = {key_of(spec): wording_of(spec) for spec in specs}
        if self._mistake:
            self._mistake = ""
            finding = Finding(
                type="sighted", title=f"{path.name} is loaded", thread=self._thread, notice=False
            )
            self._engine.tell(None, [finding])

    def _tell_mistake(self, mistake: str) -> None:
        if mistake == self._mistake:
            return
        self._thread = self._thread if self._mistake else new_id()
        self._mistake = mistake
        finding = Finding(
            type="warning",
            severity="warning",
            title=f"{Path(self._origin.source).name} was not reloaded",
            detail=mistake,
            proposal="Fix it and save again. The loops go on as they were.",
            thread=self._thread,
        )
        self._engine.tell(None, [finding])
