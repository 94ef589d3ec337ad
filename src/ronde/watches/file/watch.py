"""`file`: a file, a folder or a glob."""

import os
import re
import shlex
import time
from collections import deque
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.events import Finding
from ronde.model.home import Home
from ronde.model.judgement import Judgement, Pace, Problem
from ronde.model.options import Kind
from ronde.model.reading import Reading, text_of
from ronde.model.spec import Spec
from ronde.model.times import MINUTE
from ronde.text.clean import count, one_line
from ronde.text.threads import in_thread
from ronde.watches.base import Watch
from ronde.watches.changes import ToldErrors, head
from ronde.watches.diagnosis import notices
from ronde.watches.file.contents import UNFINISHED_LINE_WAIT, FileReader
from ronde.watches.file.listing import FileListing, list_target
from ronde.watches.file.news import SHOWN_LINES, FileChange, errors_notice, notice, resized
from ronde.watches.file.options import FileOptions
from ronde.watches.file.readings import Readings
from ronde.watches.file.scan import FileScan, Memory, Patience, ScanResult
from ronde.watches.file.settling import Settling
from ronde.watches.file.waking import Waker

_CATCHING_UP = Pace(0.1, "more lines to read")
_BUSY_NOTICES = 3
_BUSY_WITHIN = 5 * MINUTE


class Look(Struct, frozen=True):
    """What one look at the files found."""

    memory: Memory
    listing: FileListing
    findings: tuple[Finding, ...]
    reading: Reading | None
    matched: str
    longest_wait: Pace | None
    unsettled: bool


class FileWatch(Watch[Memory, Look]):
    """Tells what is dropped, changed or removed at a path."""

    kind = Kind(
        name="file",
        about="Speaks when a file is dropped, changed or removed, with a diff for text. The target "
        "is a file, a folder or a quoted glob, and needn't exist yet. A file that is being written "
        "is told once, when it is finished. Of a log, only the new lines are told, errors first, "
        "through rotation. An adaptive loop also looks as soon as something happens on disk.",
        target="PATH",
        options=FileOptions.declared(),
        examples=(
            "file ~/Downloads",
            "file 'exports/**/*.csv' --until change",
            "file app.log --errors",
            "file app.log --ignore '^.*DEBUG.*' --until-match 'migration done'",
        ),
        timeout=MINUTE,
        local=True,
    )
    memory_type = Memory
    _waker: Waker | None = None

    @classmethod
    def prepare(cls, spec: Spec) -> Spec:
        if re.match(r"[a-z]+://", super().prepare(spec).target):
            raise ValueError("it takes a path, not a URL. To watch a URL's text, use page.")
        return spec

    @classmethod
    def default_name(cls, spec: Spec) -> str:
        path = Path(os.path.normpath(os.path.join(spec.folder, os.path.expanduser(spec.target))))
        return path.name if path.name.strip("*") else path.parent.name

    @cached_property
    def _settling(self) -> Settling:
        return Settling()

    @cached_property
    def options(self) -> FileOptions:
        return FileOptions(self.spec)

    @cached_property
    def _readings(self) -> Readings:
        return Readings(self.options)

    @cached_property
    def _log_notices(self) -> deque[float]:
        return deque(maxlen=_BUSY_NOTICES)

    async def look(self, memory: Memory) -> Look:
        context = self.context
        path = context.path(self.spec.target)
        is_adaptive = self.common.every is None and self.common.cron is None
        if self._waker is None and context.mode == "live" and is_adaptive:
            self._waker = Waker(path, self.spec.target, context.engine.wake)
        context.hide_credentials()
        scan = partial(self._scan, path, memory, context.clock.now(), context.clock.monotonic())
        return await in_thread(scan)

    def _scan(self, path: Path, memory: Memory, now: float, ticks: float) -> Look:
        rules = self.options.ignore
        goal = self.common.until_match or ""
        began = time.thread_time()
        listing = list_target(path, self.spec.target, rules, Home.find().state)
        if self._waker:
            self._waker.rest = 10 * (time.thread_time() - began)
        kept = sum(entry.text.size for entry in (memory.entries or {}).values() if entry.text)
        reader = FileReader(self.options, self.context.secrets, goal, kept, now)
        # A log that is looked at now and then has no burst to wait out.
        burst = 2 if self.options.errors else 10
        patience = Patience(
            log=burst if self._waker else 0,
            other=10 * MINUTE if self.context.mode == "live" else 30,
        )
        scan = FileScan(listing, reader, self._settling, patience, rules, now, ticks, bool(goal))
        result = scan.against(memory)
        news, told = self._news(result.news, memory.told, is_tree=listing.is_tree)
        has_arrived = any(item.verb != "removed" for item in result.news)
        changed_at = now if has_arrived and self.options.is_given("stale") else memory.changed_at
        after = Memory(result.entries, rules, tuple(sorted(listing.closed)), told, changed_at)
        findings = self._closed_folders(memory, after)
        if news:
            findings += (self._notice(news, listing, ticks),)
        # Half of a text must not be judged.
        is_whole = listing.is_tree or not result.waits or reader.is_log(path)
        return Look(
            memory=memory if after == memory else after,
            listing=listing,
            findings=findings,
            reading=self._readings.of(listing, changed_at, now) if is_whole else None,
            matched=reader.matched,
            longest_wait=self._longest_wait(result, reader, listing),
            unsettled=bool(result.waits) or reader.behind,
        )

    def _news(
        self, changes: list[FileChange], told: ToldErrors, *, is_tree: bool
    ) -> tuple[list[FileChange], ToldErrors]:
        """Those that the options leave, with their errors redacted."""
        news = []
        for item in changes:
            errors = item.errors
            if self.options.errors:
                errors, told = notices.untold(errors, told)
                # A log that is gone can tell of no error, which must not pass for calm.
                if not errors and (is_tree or item.verb != "removed"):
                    continue
            elif self.options.added and item.verb != "dropped" and not item.added:
                continue
            redact = self.context.secrets.redact
            errors = {kind: notices.redacted(error, redact) for kind, error in errors.items()}
            news.append(replace(item, errors=errors))
        return news, told

    def _notice(self, news: list[FileChange], listing: FileListing, ticks: float) -> Finding:
        if self.options.errors and news[0].errors:
            return errors_notice(self.name, news, is_tree=listing.is_tree)
        finding = notice(self.name, news, is_tree=listing.is_tree)
        lines = sum(item.added for item in news if item.verb == "grew")
        if not lines or self.options.match or self.options.added:
            return finding
        times = self._log_notices
        times.append(ticks)
        is_often = len(times) == _BUSY_NOTICES and ticks - times[0] <= _BUSY_WITHIN
        if lines <= SHOWN_LINES and not is_often:
            return finding
        edit = shlex.join(["ronde", "edit", self.name, "--errors"])
        proposal = f"It is a busy log. To hear only of each new kind of error: {edit}"
        return replace(finding, proposal=proposal, offer=self._errors_line())

    def _errors_line(self) -> str:
        """The same loop with `--errors`, which takes its place. Empty if that holds a secret."""
        words = ["file", self.spec.target, "--errors"]
        for name in self.spec.options:
            words += [f"--{name}"] if self.spec.flag(name) else []
            for value in filter(None, self.spec.many(name) or [self.spec.text(name)]):
                words += [f"--{name}", value]
        line = shlex.join(words)
        return "" if "://" in line or self.context.redact(line) != line else line

    def _longest_wait(
        self, result: ScanResult, reader: FileReader, listing: FileListing
    ) -> Pace | None:
        if result.waits:
            name = min(result.waits)
            is_log = reader.is_log(listing.path(name))
            why = "gathering new lines" if is_log else f"{one_line(name, 40)} is being written"
            return Pace(min(result.waits.values()), why)
        if reader.behind:
            return _CATCHING_UP
        if self._waker and any(entry.held_at for entry in result.entries.values()):
            return Pace(UNFINISHED_LINE_WAIT, "a line is unfinished")
        return None

    def _closed_folders(self, before: Memory, after: Memory) -> tuple[Finding, ...]:
        closed = [name for name in after.closed if name not in before.closed]
        warning = Finding(
            type="warning",
            severity="warning",
            title=f"{self.name} cannot read {count(len(closed), 'folder')}",
            detail=head("\n".join(closed)),
            proposal="Check the permissions, or leave it out with --ignore.",
        )
        return (warning,) if closed else ()

    def judge(self, memory: Memory, reading: Look, now: float) -> Judgement[Memory]:
        listing = reading.listing
        files = sorted(name for name in listing.stamps if not name.endswith("/"))
        detail = ""
        if listing.is_tree:
            summary = count(len(files), "file")
            detail = head("\n".join(files))
        elif files:
            summary = resized(None, listing.stamps[files[0]].size)
            if self.options.is_log(listing.base / files[0]):
                detail = "It is a log: only the lines that come from now on count."
            if self.options.errors and self.context.mode == "check" and reading.reading:
                log = self.options.filters.kept(
                    text_of(reading.reading.body or ""), "", self.context.secrets
                )
                detail += f"\n{notices.overview(log, self.options.error_filter)}"
        else:
            summary = "not there yet" if not memory.entries else "not there"
            detail = f"Waiting for {self.context.path(self.spec.target)}"
        if told := reading.memory.told:
            summary += f" · {count(len(told), 'kind')} of error so far"
        return Judgement(
            memory=reading.memory,
            summary=summary,
            detail=detail,
            findings=reading.findings,
            problems=() if listing.is_tree or files else self._missing(),
            reading=reading.reading,
            text=reading.matched,
            pending=not reading.memory.entries,
            longest_wait=reading.longest_wait,
            unsettled=reading.unsettled,
        )

    def _missing(self) -> tuple[Problem, ...]:
        """Conditions can't hold for what isn't there. Without any, it is only awaited."""
        finding = Finding(
            title=f"{self.name} is not there",
            detail=f"Nothing is at {self.context.path(self.spec.target)}",
        )
        problem = Problem(
            cause="missing", finding=finding, recovery=f"{self.name} is there", word="missing"
        )
        return (problem,) if self.options.has_conditions else ()

    async def close(self) -> None:
        if self._waker:
            await self._waker.close()


WATCH = FileWatch
