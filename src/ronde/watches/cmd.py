"""`cmd`: a command's output and exit code."""

import os
import signal
import zlib
from contextlib import suppress

from msgspec import Struct

from ronde.model.errors import CannotSee
from ronde.model.events import Finding, Section
from ronde.model.judgement import Judgement, Problem
from ronde.model.limits import MAX_BYTES_TEXT
from ronde.model.options import Kind, Option
from ronde.model.spec import Spec
from ronde.model.times import MINUTE, exact
from ronde.text import extract
from ronde.text.clean import count, one_line, tail
from ronde.text.diff import diff
from ronde.text.patterns import apply_ignores
from ronde.text.secrets import hide_by_shape
from ronde.watches.base import Watch
from ronde.watches.common import IGNORE, SELECT


class Output(Struct, frozen=True):
    """Kept whole and unfiltered, so that both sides of a comparison get the same filters."""

    packed: bytes
    checksum: int

    @property
    def text(self) -> str:
        return zlib.decompress(self.packed).decode()


class Memory(Struct, frozen=True, omit_defaults=True):
    code: int | None = None
    good: Output | None = None  # the last output with exit code 0; a failure never replaces it
    bad: Output | None = None


class Reading(Struct, frozen=True):
    code: int
    output: str
    errors: str


def exit_words(code: int) -> str:
    if code < 0:
        with suppress(ValueError):
            return f"killed by {signal.Signals(-code).name}"
    return f"exit {code}"


class CommandWatch(Watch[Memory, Reading]):
    kind = Kind(
        name="cmd",
        about="Runs a command and speaks when its output or its exit code differs. One quoted "
        "word is a shell command; several words, after -- if they hold options, are an argument "
        "list. The output is standard output, or standard error if a command that succeeds "
        "writes nothing else.",
        target="COMMAND",
        words="command",
        options=(
            IGNORE,
            SELECT,
            Option("exit-only", "", "Speak only when the exit code differs.", shapes=True),
        ),
        examples=(
            "10s cmd -- kubectl get pods -A",
            "1m cmd 'df -h / | tail -1' --ignore '\\d+G'",
            "cmd 'pg_isready -q' --exit-only --until ok",
        ),
        bounds=(5, 5 * MINUTE),
        timeout=MINUTE,
        applies_timeout=True,
        local=True,
    )
    memory_type = Memory

    @classmethod
    def default_name(cls, spec: Spec) -> str:
        words = [word for word in spec.argv or spec.target.split() if "=" not in word] or ["cmd"]
        following = words[1:2] if words[1:] and words[1].isalpha() else []
        return "-".join([os.path.basename(words[0]) or "cmd", *following])

    async def look(self, memory: Memory) -> Reading:
        done = await self.context.run(self.spec.argv or self.spec.target, timeout=self.timeout)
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
        output = done.stdout if done.stdout.strip() or done.code else done.stderr
        clean = self.context.clean
        return Reading(done.code, clean(output).rstrip(), tail(clean(done.stderr[-20_000:])))

    def judge(self, memory: Memory, reading: Reading, now: float) -> Judgement[Memory]:
        failed = reading.code != 0
        seen = self._selected(reading.output, failed)
        before = (memory.bad if memory.code == reading.code else None) if failed else memory.good
        raw = reading.output.encode()
        checksum = zlib.crc32(raw) + (len(raw) << 32)
        findings: tuple[Finding, ...] = ()
        if self.spec.flag("exit-only"):
            after = None
        elif before and before.checksum == checksum:
            after = before
        else:
            findings = self._changes(before.text, seen, failed) if before else ()
            after = Output(zlib.compress(raw, 1), checksum)
        shown = hide_by_shape(tail(seen, 20))
        lines = seen.count("\n") + 1
        gist = count(lines, "line") if lines > 1 else one_line(shown, 60) or "no output"
        return Judgement(
            memory=Memory(reading.code, memory.good, after) if failed else Memory(0, after),
            summary=f"{exit_words(reading.code)} · {gist}",
            detail=shown,
            findings=findings,
            problems=(self._problem(memory, reading),) if failed else (),
            text=f"{seen}\n{reading.errors}",
        )

    def _selected(self, output: str, failed: bool) -> str:
        selector = self.spec.text("select")
        return extract.select(output, selector) if selector and not failed else output

    def _changes(self, before: str, seen: str, failed: bool) -> tuple[Finding, ...]:
        try:
            before = self._selected(before, failed)
        except CannotSee:
            return ()  # the selector is new, and the old output had no such part
        rules = self.spec.many("ignore")
        difference = diff(apply_ignores(before, rules), apply_ignores(seen, rules))
        if not difference.text:
            return ()
        return (
            Finding(
                title=f"{self.name} changed: {difference.gist}",
                sections=(Section("", difference.text, "diff"),),
                data={"added": difference.added, "removed": difference.removed},
            ),
        )

    def _problem(self, memory: Memory, reading: Reading) -> Problem:
        now = exit_words(reading.code)
        evidence = reading.errors or tail(reading.output)
        heading = "Error output" if reading.errors else "Output"
        return Problem(
            cause=now,
            finding=Finding(
                title=f"{self.name} is failing: {now}",
                detail="" if memory.code is None else f"{exit_words(memory.code)} → {now}",
                sections=(Section(heading, evidence, "code"),) if evidence else (),
                data={"exit_code": reading.code},
            ),
            recovery=f"{self.name} works again: exit 0",
        )


WATCH = CommandWatch
