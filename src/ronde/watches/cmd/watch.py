"""`cmd`: a command's output and exit code."""

import os
import signal
from contextlib import suppress
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.errors import CannotSee
from ronde.model.events import Finding, Section
from ronde.model.fields import flag
from ronde.model.judgement import Judgement, Problem
from ronde.model.limits import MAX_BYTES_TEXT
from ronde.model.options import Kind
from ronde.model.reading import Reading
from ronde.model.spec import Spec
from ronde.model.times import MINUTE, exact
from ronde.process import Completed
from ronde.text import extract
from ronde.text.clean import clean, tail
from ronde.text.threads import without_blocking
from ronde.watches.base import Watch
from ronde.watches.changes import (
    FilterOptions,
    Filters,
    LineOptions,
    Packed,
    ToldErrors,
    checksum,
    gist,
    head,
)
from ronde.watches.cmd import rows, states
from ronde.watches.cmd.comparing import Comparison, compare_tables, compare_texts
from ronde.watches.cmd.output import as_shown, check_pipeline, without_progress
from ronde.watches.cmd.tables import Table, read_table
from ronde.watches.conditions.options import ConditionOptions

_END = 20_000  # characters at the end of an output, from which its last lines are shown
_ROWS = "rows"  # the key of the problem that a table's broken rows are


class CmdOptions(FilterOptions, LineOptions, ConditionOptions):
    exit_only = flag("Speak only when the exit code differs.", in_fingerprint=True)


class KeptOutput(Struct, frozen=True):
    """A command's output, as it is kept."""

    text: Packed
    filters: Filters
    raw: int  # a checksum from before the filters, which saves running them again


class Memory(Struct, frozen=True, omit_defaults=True):
    code: int | None = None
    good: KeptOutput | None = None  # the last output with exit code 0; a failure never replaces it
    bad: KeptOutput | None = None
    told: ToldErrors = ()
    troubles: dict[str, states.Trouble] = {}  # by the row's name


class Run(Struct, frozen=True):
    """One run of the command, and how it compares with the last."""

    code: int
    whole: str  # the output; no text here is redacted
    seen: str  # after --select and --match
    errors: str  # the end of the error output
    told: ToldErrors
    output: KeptOutput | None = None
    table: Table | None = None
    comparison: Comparison = Comparison()
    change: Finding | None = None  # in the text, as against the rows
    seconds: float = 0.0


def _selected(output: str, filters: Filters) -> str:
    return extract.select(output, filters.selector) if filters.selector else output


def exit_words(code: int) -> str:
    if code < 0:
        with suppress(ValueError):
            return f"killed by {signal.Signals(-code).name}"
    return f"exit {code}"


class CommandWatch(Watch[Memory, Run]):
    """Runs a command, and compares its output and exit code with the last ones."""

    kind = Kind(
        name="cmd",
        about="Runs a command and speaks when its output or its exit code differs. One quoted "
        "word is a shell command; several words, after -- if they hold options, are an argument "
        "list. The output is standard output, or standard error if a command that succeeds "
        "writes nothing else. A table is compared by row; ages and padding are not changes.",
        target="COMMAND",
        words="command",
        options=CmdOptions.declared(),
        examples=(
            "10s cmd -- kubectl get pods -A",
            "1m cmd 'docker logs --tail 200 web' --errors",
            "cmd 'pg_isready -q' --exit-only --until ok",
        ),
        bounds=(5, 5 * MINUTE),
        timeout=MINUTE,
        applies_timeout=True,
        local=True,
        runs_commands=True,
    )
    memory_type = Memory
    _last_table: tuple[int, Table | None] = (0, None)  # the baseline's, with its checksum

    @cached_property
    def options(self) -> CmdOptions:
        return CmdOptions(self.spec)

    @classmethod
    def default_name(cls, spec: Spec) -> str:
        words = [word for word in spec.argv or spec.target.split() if "=" not in word] or ["cmd"]
        following = words[1:2] if words[1:] and words[1].isalpha() else []
        return "-".join([os.path.basename(words[0]) or "cmd", *following])

    async def look(self, memory: Memory) -> Run:
        began = self.context.clock.monotonic()
        done = await self.context.run(self.spec.argv or self.spec.target, timeout=self.timeout)
        seconds = self.context.clock.monotonic() - began
        if done.timed_out:
            raise CannotSee(
                f"timeout: the command was stopped after {exact(self.timeout)}",
                remedy="Raise --timeout, or watch a command that ends by itself.",
            )
        if done.overflowed:
            raise CannotSee(
                f"the command's output is larger than the limit of {MAX_BYTES_TEXT}",
                remedy="Narrow it with grep or tail.",
            )
        if not self.spec.argv:
            check_pipeline(self.spec.target, done)
        before = None
        if done.code == 0:
            before = memory.good
        elif done.code == memory.code:
            before = memory.bad
        size = len(done.stdout) + len(done.stderr) + (before.text.size if before else 0)
        run = await without_blocking(size, partial(self._read, done, before, memory.told))
        return replace(run, seconds=seconds)

    def _read(self, done: Completed, before: KeptOutput | None, told: ToldErrors) -> Run:
        printed = done.stdout if done.stdout.strip() or done.code else done.stderr
        filters = self.options.filters
        if done.code:
            filters = replace(filters, selector="")  # an error message has no such part
        if self.options.errors and not filters.selector:
            # `docker logs` passes on each of the program's two streams.
            printed = f"{done.stdout.rstrip()}\n{done.stderr}".lstrip("\n")
        whole = as_shown(printed)
        selected = _selected(whole, filters)
        filters.learn_secrets(selected, self.context.secrets)
        errors = as_shown(done.stderr[-_END:])
        run = Run(done.code, whole, filters.matching(selected), errors, told)
        if self.options.exit_only:
            return run
        output = self._kept(whole, selected, filters, before)
        if before is None or output is before:
            return replace(run, output=output, table=self._baseline_table(output))
        if before.filters != filters:
            old, new = self._across_filters(printed, selected, filters, before)
            run = self._compared(run, old, new, self._table(old), self._table(new))
            return replace(run, output=output, table=self._baseline_table(output))
        new = output.text.text
        table = self._table(new)
        run = self._compared(run, before.text.text, new, self._baseline_table(before), table)
        if not run.comparison.differs and not run.comparison.ages_doubled:
            return replace(run, output=before, table=table)
        self._last_table = (output.text.checksum, table)
        return replace(run, output=output, table=table)

    def _table(self, text: str) -> Table | None:
        return None if self.options.errors else read_table(text)

    def _baseline_table(self, output: KeptOutput) -> Table | None:
        if self._last_table[0] != output.text.checksum:
            self._last_table = (output.text.checksum, self._table(output.text.text))
        return self._last_table[1]

    def _compared(
        self, run: Run, old: str, new: str, old_table: Table | None, new_table: Table | None
    ) -> Run:
        if self.options.errors:
            comparison = Comparison(old, new)
        elif old_table and new_table:
            comparison = compare_tables(old_table, new_table)
        else:
            comparison = compare_texts(old, new)
        run = replace(run, comparison=comparison)
        only_rows = self.options.added and old_table and new_table
        if only_rows or comparison.old == comparison.new:
            return run
        change, told = self.options.news(self.name, comparison.old, comparison.new, run.told)
        return replace(run, change=change, told=told)

    def _kept(
        self, whole: str, selected: str, filters: Filters, before: KeptOutput | None
    ) -> KeptOutput:
        """`before` itself, if nothing that is watched differs."""
        secrets = self.context.secrets
        raw = checksum(secrets.scrub(whole))  # it is stored, so it mustn't depend on a known secret
        if before is None or before.filters != filters:
            return KeptOutput(Packed.of(filters.kept(selected, "", secrets)), filters, raw)
        # A selected secret becomes a known one, so only its digest shows that it changed.
        if before.raw == raw and not filters.selector:
            return before
        text = before.filters.kept(selected, "", secrets)
        if before.text.checksum == checksum(text):
            return before
        return KeptOutput(Packed.of(text), before.filters, raw)

    def _across_filters(
        self, printed: str, selected: str, filters: Filters, before: KeptOutput
    ) -> tuple[str, str]:
        """Editing a filter is no change, but the output may have changed meanwhile."""
        secrets = self.context.secrets
        is_from_0_1_0 = not before.filters.salt
        whole = clean(printed).rstrip() if is_from_0_1_0 else as_shown(printed)
        try:
            as_before = _selected(whole, before.filters)
        except CannotSee:
            as_before = selected  # the old part is gone, so the new one stands in for it
        old = before.text.text
        new = before.filters.kept(as_before, old, secrets)
        if is_from_0_1_0 and "\r" in printed:
            old = without_progress(old, printed)
            new = without_progress(new, printed)
        return filters.narrowed(before.filters, old, new, selected, secrets)

    def judge(self, memory: Memory, reading: Run, now: float) -> Judgement[Memory]:
        run = reading
        troubles = memory.troubles if run.code else self._troubles(memory, run, now)
        news = self._news(run, memory, troubles)
        broken = states.open_names(troubles)
        problems = [self._problem(memory, run)] if run.code else []
        if broken:
            problems.append(self._broken_rows(troubles, news))
        # When the broken rows aren't the same ones, their problem tells the news.
        closings = {}
        if news and broken != states.open_names(memory.troubles):
            closings = {_ROWS: news}
            news = None
        good, bad = (memory.good, run.output) if run.code else (run.output, None)
        return Judgement(
            memory=Memory(run.code, good, bad, run.told, troubles),
            summary=self._summary(run),
            detail=self._detail(run),
            findings=(news,) if news else (),
            problems=tuple(problems),
            closings=closings,
            text=f"{run.seen}\n{tail(run.errors)}",
            reading=None if run.code else self._reading(run),
        )

    def _reading(self, run: Run) -> Reading:
        changed = None if self.options.exit_only else run.comparison.differs
        return Reading(
            text=run.seen, body=run.whole, status=0, latency=run.seconds, changed=changed
        )

    def _detail(self, run: Run) -> str:
        if self.options.errors and run.output and self.context.mode == "check":
            from ronde.watches.diagnosis.notices import overview

            return overview(run.output.text.text, self.options.match or "")
        return self._last_lines(run.seen, 20)

    def _summary(self, run: Run) -> str:
        if run.table and not run.code:
            return run.table.summary
        seen = run.seen
        if "\n" not in seen:
            seen = self.context.secrets.redact(seen[:_END])  # the summary cuts it short
        return f"{exit_words(run.code)} · {gist(seen) or 'no output'}"

    def _troubles(self, memory: Memory, run: Run, now: float) -> dict[str, states.Trouble]:
        """There are none while the user says what is bad, or what is news."""
        if run.table is None or self.options.has_conditions or self.options.added:
            return {}
        olds = (change.old for change in run.comparison.rows if change.old)
        stopped = {old.name for old in olds if states.is_running(old.state)}
        return states.troubles(run.table.rows, memory.troubles, stopped, now)

    def _news(
        self, run: Run, memory: Memory, troubles: dict[str, states.Trouble]
    ) -> Finding | None:
        """A broken row's restarts are one story, which has been told."""
        still_broken = set(states.open_names(memory.troubles)) & set(states.open_names(troubles))
        changes = [change for change in run.comparison.rows if change.row.name not in still_broken]
        if self.options.added:
            changes = [change for change in changes if change.old is None]
        if not changes:
            return run.change
        return rows.notice(self.name, changes, (run.comparison.old, run.comparison.new))

    def _broken_rows(self, troubles: dict[str, states.Trouble], news: Finding | None) -> Problem:
        names = states.open_names(troubles)
        phrases = [f"{name} is {troubles[name].state}" for name in names]
        finding = news or Finding(title=f"{self.name}: {rows.listing(phrases, len(names))}")
        detail = head("\n".join(phrases)) if len(names) > 1 else ""
        return Problem(
            key=_ROWS,
            cause="\n".join(names),
            finding=replace(finding, detail=detail, data=finding.data | {"broken": names[:100]}),
            recovery=f"{self.name} has no broken row any more",
        )

    def _last_lines(self, text: str, lines: int) -> str:
        """Redacted before they are cut, with the lines before them that may hold a label."""
        end = tail(text[-_END:], lines + 10, _END)
        return tail(self.context.secrets.redact(end), lines)

    def _problem(self, memory: Memory, run: Run) -> Problem:
        now = exit_words(run.code)
        evidence = self._last_lines(run.errors or run.seen, 10)
        heading = "Error output" if run.errors else "Output"
        return Problem(
            cause=now,
            finding=Finding(
                title=f"{self.name} is failing: {now}",
                detail="" if memory.code is None else f"{exit_words(memory.code)} → {now}",
                sections=(Section(heading, evidence, "code"),) if evidence else (),
                data={"exit_code": run.code},
            ),
            recovery=f"{self.name} works again: exit 0",
        )


WATCH = CommandWatch
