"""`site`: whether a URL or a port is healthy."""

import time
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.errors import Unreachable
from ronde.model.judgement import Explanation, Judgement, Pace, Problem
from ronde.model.options import Kind
from ronde.model.reading import Reading, text_of
from ronde.model.spec import Spec
from ronde.model.times import MINUTE, iso
from ronde.net.address import check_url
from ronde.net.message import Response
from ronde.text.clean import clean
from ronde.text.threads import without_blocking
from ronde.watches import document
from ronde.watches.base import Watch
from ronde.watches.site import certificates, report
from ronde.watches.site.causes import Cause
from ronde.watches.site.health import (
    DOWN_AFTER,
    LONGEST_RECHECK,
    Health,
    advance,
    is_unsettled,
    recheck,
)
from ronde.watches.site.options import SiteLoopOptions
from ronde.watches.site.probe import Probe, Prober
from ronde.watches.site.report import Memory

_QUICK = 1.0  # seconds within which a first failure is tried again
_SHOWN_WHOLE = 4000  # bytes: `ronde show` prints a longer body only if a condition reads it
_READABLE = ("", "slow", "degraded")  # causes with which the answer is the real one
_OTHER_CAUSE = Pace(1, "it fails in another way")
_DECIDING = Pace(0.5, "making sure")


class Look(Struct, frozen=True):
    """What one look found."""

    probe: Probe
    certificates: dict[str, float] = {}  # when each host's ends
    previous_look: float | None = None
    false_starts: tuple[Probe, ...] = ()  # the failures before `probe`, in the very first look
    last_seen: float | None = None  # as `previous_look`, or by an earlier process
    content: Reading | None = None  # of an answer that came, and was no error


class SiteWatch(Watch[Memory, Look]):
    """Tells when a URL or a port goes down, why, and when it is back."""

    kind = Kind(
        name="site",
        about="Judges health, not content, and names the cause of a failure. A failure is "
        "rechecked within seconds whatever the interval, so a blip stays silent. It notices one "
        "bad replica among several, folds flapping into one notice, and warns 14 days before a "
        "certificate ends. A bare URL is a site.",
        target="URL",
        options=SiteLoopOptions.declared(),
        examples=(
            '5m https://shop.example/health --logs "fly logs --no-tail"',
            "site https://api.example --contains ok --header 'Authorization: Bearer ${TOKEN}'",
            "30s https://shop.example/health --require '$.db == ok' --require '$.lag < 30'",
            "30s tcp://db.example:5432",
        ),
        bounds=(5, 5 * MINUTE),
        timeout=10,
        applies_timeout=True,
        wait_until="ok",
        uses_http=True,
    )
    memory_type = Memory
    _looked_at: float | None = None
    _judged = Memory()  # for `explain`
    _spacing = 0.0

    @classmethod
    def prepare(cls, spec: Spec) -> Spec:
        check_url(super().prepare(spec).target, ("tcp", "http", "https"))
        SiteLoopOptions(spec).check()
        return spec

    @cached_property
    def options(self) -> SiteLoopOptions:
        return SiteLoopOptions(self.spec)

    @cached_property
    def _prober(self) -> Prober:
        reads_health = not self.options.judges_health_field
        return Prober(self.context, self.options, self.timeout, reads_health=reads_health)

    async def _probe(self, usual_place: str = "") -> Probe:
        probe = await self._prober.probe(usual_place)
        if probe.ok and probe.report:
            return replace(probe, cause="degraded", words=probe.report.words)
        return probe

    async def look(self, memory: Memory) -> Look:
        until = time.monotonic() + _QUICK
        probe = await self._probe(memory.usual_place)
        false_starts: list[Probe] = []
        # A bad first reading is told at once, so a blip or one bad replica must be ruled out now.
        if memory.health.condition is None and self.context.mode != "check":
            while not probe.ok and len(false_starts) < DOWN_AFTER - 1 and time.monotonic() < until:
                false_starts.append(probe)
                probe = await self._probe()
        ends = {}
        if probe.ok and probe.response:
            try:
                ends = await certificates.ends(probe.response, self._prober.trust, self.context)
            except Unreachable as failure:
                probe = await self._prober.failed(failure)
        previous = self._looked_at
        self._looked_at = self.context.clock.now()
        content = await self._content(probe) if probe.cause in _READABLE else None
        last_seen = previous or self.context.engine.looked_at
        return Look(probe, ends, previous, tuple(false_starts), last_seen, content)

    async def _content(self, probe: Probe) -> Reading:
        response = probe.response
        options = self.options
        if response is None:
            return Reading(text=probe.words, latency=probe.latency)
        size = len(response.body)
        if options.needs_text and size:
            text = await without_blocking(size, partial(_text_of, response, options.select or ""))
        elif size > _SHOWN_WHOLE or b"\0" in response.body:
            text = f"{response.status_line}, {document.media_type(response) or 'data'}"
        else:
            text = response.text
        return Reading(
            text=text,
            body=response.text if options.needs_body else "",
            status=response.status,
            latency=probe.latency,
            headers=response.headers,
        )

    def judge(self, memory: Memory, reading: Look, now: float) -> Judgement[Memory]:
        probe = reading.probe
        after = memory
        if probe.ok and reading.false_starts:
            after = replace(after, health=Health("up"))
        usual = self.common.every or self.common.max or self.kind.bounds[1]
        spacing = max(usual, now - (reading.previous_look or now))
        for each in (*reading.false_starts, probe):
            after = _remember(after, each, reading.last_seen, now, spacing)
        self._judged = after
        self._spacing = max(spacing, now - (reading.last_seen or now))
        expiring, warnings = certificates.review(memory.expiring, reading.certificates, now)
        health = after.health
        was_mixed = memory.health.mixture is not None
        problems: tuple[Problem, ...] = ()
        if health.condition != "up":
            problems = (report.problem(self.name, after, now, settled=was_mixed),)
        other_cause = not probe.ok and after.cause.is_new
        unsettled = other_cause or is_unsettled(health)
        soon = _OTHER_CAUSE if other_cause else recheck(health, now)
        if unsettled and problems and self.context.mode == "once":
            soon = _DECIDING
        return Judgement(
            memory=replace(after, expiring=expiring),
            summary=report.summary(after, probe),
            detail="\n".join(
                f"The certificate of {host} ends on {iso(end)[:10]}."
                for host, end in reading.certificates.items()
            ),
            findings=warnings,
            problems=problems,
            recovered_at=health.run_since or None,
            recovery_detail=f"It now answers {probe.words} every time." if was_mixed else "",
            text=self._searched(reading) if self.common.until_match else "",
            reading=reading.content,
            failed=not probe.ok,
            pending=not probe.ok,
            latency=probe.latency,
            longest_wait=soon,
            shortest_wait=_pause(probe, now) if problems and not unsettled else None,
            unsettled=unsettled,
        )

    def _searched(self, look: Look) -> str:
        if self.options.select:
            return text_of(look.content.text) if look.content else ""
        return look.probe.response.text if look.probe.response else ""

    async def explain(self, problem: Problem) -> Explanation | None:
        if not self.options.logs:
            return None
        from ronde.watches.diagnosis.logs import explain
        from ronde.watches.diagnosis.recency import Symptom

        if problem.key:  # a condition's: it held at the look before it was first broken
            since = problem.since and problem.since - self._spacing
            symptom = Symptom("degraded", since)
        else:
            symptom = Symptom(self._judged.cause.current, self._judged.last_fine)
        return await explain(self.options.logs, self.context, symptom)


def _text_of(response: Response, selector: str) -> str:
    return clean(document.text_of(response, selector))


def _pause(probe: Probe, now: float) -> Pace | None:
    """The Retry-After of a site that is known to be failing, so far as its return stays in view."""
    wait = probe.response.retry_after(now) if probe.response and not probe.ok else None
    return Pace(min(wait, LONGEST_RECHECK), "the server asks for a pause") if wait else None


def _remember(
    memory: Memory, probe: Probe, previous_look: float | None, now: float, spacing: float
) -> Memory:
    before = memory.health
    health = advance(before, probe.ok, now, spacing)
    if not probe.ok:
        # Until it is told, the cause is simply the latest one.
        cause = (memory.cause if before.condition == "down" else Cause()).after(probe)
        last_fine = memory.last_fine if before.recent else previous_look
        return replace(memory, health=health, cause=cause, last_fine=last_fine)
    memory = replace(memory, health=health, usual_words=probe.words, usual_place=probe.place)
    return memory if health.recent else replace(memory, cause=Cause(), last_fine=None)


WATCH = SiteWatch
