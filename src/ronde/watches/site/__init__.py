"""`site`: whether a URL or a port is healthy."""

from functools import cached_property

from msgspec import Struct

from ronde.model.errors import Unreachable
from ronde.model.events import Finding
from ronde.model.judgement import Judgement, Problem
from ronde.model.options import Kind
from ronde.model.spec import Spec
from ronde.model.times import DAY, MINUTE, coarse, iso, moment
from ronde.net.address import check_url
from ronde.watches.base import Watch
from ronde.watches.site.certificates import certificate_ends
from ronde.watches.site.health import Health, advance, is_unsettled, recheck
from ronde.watches.site.probe import PROBE_OPTIONS, Probe, Prober, place_of

_WARN_BEFORE = 14 * DAY
_NEW_CAUSE_AFTER, _OLD_CAUSE_AFTER = 2, 8  # looks in a row


class Cause(Struct, frozen=True, omit_defaults=True):
    """Why it is down, as told. Causes that take turns are told once each."""

    told: tuple[str, ...] = ()  # the last one is current
    candidate: str = ""
    streak: int = 0
    words: str = ""  # of the latest failure

    def after(self, probe: Probe) -> "Cause":
        if self.told[-1:] == (probe.cause,):
            return Cause(self.told, words=probe.words)
        streak = self.streak + 1 if probe.cause == self.candidate else 1
        needed = _OLD_CAUSE_AFTER if probe.cause in self.told else _NEW_CAUSE_AFTER
        if self.told and streak < needed:
            return Cause(self.told, probe.cause, streak, self.words)
        others = tuple(cause for cause in self.told if cause != probe.cause)
        return Cause((*others, probe.cause), words=probe.words)


class Memory(Struct, frozen=True, omit_defaults=True):
    health: Health = Health()
    cause: Cause = Cause()
    usual_words: str = ""
    usual_place: str = ""
    last_fine: float | None = None  # set when trouble begins, so that quiet turns write nothing
    warned: dict[str, float] = {}  # the certificates already warned of


class Reading(Struct, frozen=True):
    probe: Probe
    certificates: dict[str, float] = {}
    previous_look: float | None = None


class SiteWatch(Watch[Memory, Reading]):
    kind = Kind(
        name="site",
        about="Judges health, not content, and names the cause of a failure. A failure is "
        "rechecked within seconds whatever the interval, so a blip stays silent. It notices one "
        "bad replica among several, folds flapping into one notice, and warns 14 days before a "
        "certificate ends. A bare URL is a site.",
        target="URL",
        options=PROBE_OPTIONS,
        examples=(
            '5m https://shop.example/health --logs "fly logs --no-tail"',
            "site https://api.example --contains ok --header 'Authorization: Bearer ${TOKEN}'",
            "30s tcp://db.example:5432",
        ),
        bounds=(5, 5 * MINUTE),
        timeout=10,
        applies_timeout=True,
        wait_until="ok",
    )
    memory_type = Memory
    _looked_at: float | None = None

    @classmethod
    def prepare(cls, spec: Spec) -> Spec:
        check_url(super().prepare(spec).target, ("tcp", "http", "https"))
        if spec.target.lower().startswith("tcp://"):
            for name in ("status", "contains", "header", "method", "body"):
                if name in spec.options:
                    raise ValueError(f"--{name} needs an HTTP URL; tcp:// only opens the port.")
        return spec

    @cached_property
    def _prober(self) -> Prober:
        return Prober(self)

    async def look(self, memory: Memory) -> Reading:
        probe = await self._prober.probe(memory.usual_place)
        certificates = {}
        if probe.ok and probe.response:
            try:
                certificates = await certificate_ends(
                    probe.response, self._prober.trust, self.context
                )
            except Unreachable as failure:
                probe = await self._prober.failed(failure)
        previous, self._looked_at = self._looked_at, self.context.clock.now()
        return Reading(probe, certificates, previous)

    def judge(self, memory: Memory, reading: Reading, now: float) -> Judgement[Memory]:
        probe = reading.probe
        health = advance(memory.health, probe.ok, now)
        after = self._remember(memory, reading, health, now)
        mixed_before = memory.health.condition in ("partial", "unstable")
        problem = self._problem(after, probe, now, mixed_before)
        unsettled = is_unsettled(health) or bool(
            after.cause.candidate
            and after.cause.streak == 1
            and after.cause.candidate not in after.cause.told
        )
        wants_text = probe.response and "until-match" in self.spec.options
        return Judgement(
            memory=after,
            summary=_summary(after, probe),
            detail="\n".join(
                f"The certificate of {host} ends on {iso(end)[:10]}."
                for host, end in reading.certificates.items()
            ),
            findings=tuple(
                _certificate_warning(host, end, now)
                for host, end in after.warned.items()
                if memory.warned.get(host) != end
            ),
            problems=(problem,) if problem else (),
            recovered_at=health.run_since or None,
            recovery_detail=f"It has settled, and answers {probe.words}." if mixed_before else "",
            text=probe.response.text if probe.response and wants_text else "",
            pending=not probe.ok,
            latency=probe.latency,
            soon=recheck(health, now),
            unsettled=unsettled,
        )

    def _remember(self, memory: Memory, reading: Reading, health: Health, now: float) -> Memory:
        probe = reading.probe
        if not probe.ok:
            # Until it is told, the cause is simply the latest one.
            cause = (memory.cause if memory.health.condition == "down" else Cause()).after(probe)
            last_fine = memory.last_fine if memory.health.recent else reading.previous_look
            return Memory(
                health, cause, memory.usual_words, memory.usual_place, last_fine, memory.warned
            )
        place = self.context.clean(place_of(probe.response.url)) if probe.response else ""
        warned = {
            host: end for host, end in reading.certificates.items() if end - now < _WARN_BEFORE
        }
        warned = {h: e for h, e in memory.warned.items() if h not in reading.certificates} | warned
        if not health.recent:
            return Memory(health, Cause(), probe.words, place, None, warned)
        cause = Cause(memory.cause.told, words=memory.cause.words)
        return Memory(health, cause, probe.words, place, memory.last_fine, warned)

    def _problem(self, memory: Memory, probe: Probe, now: float, settled: bool) -> Problem | None:
        health, words = memory.health, memory.cause.words
        if health.condition == "up":
            return None
        cause = memory.cause.told[-1]
        failed, total = health.share
        data: dict[str, object] = {"cause": cause, "condition": health.condition}
        if probe.response and not probe.ok:
            data["status"] = probe.response.status
        if health.condition == "down":
            title = f"{self.name} is {'slow' if cause == 'slow' else 'down'}: {words}"
            detail = f"{memory.usual_words} → {words}" if memory.usual_words else words
            detail += f", {health.run} checks in a row" if health.run > 1 else ""
            detail = f"It has settled, and stays down. {detail}" if settled else detail
        else:
            share = f"{failed} of the last {total} checks failed ({failed / total:.0%}): {words}"
            data["share"] = round(failed / total, 2)
            if health.condition == "partial":
                title = f"{self.name} is partly failing: {failed} of {total} checks"
                detail = f"{share}. One replica among several may be bad"
            else:
                title = f"{self.name} is unstable"
                detail = f"It is flapping; you will hear again when it settles. {share}"
        if memory.last_fine:
            detail += f"; last fine at {moment(memory.last_fine, now)}"
        return Problem(
            cause=cause if health.condition == "down" else "mixed",
            finding=Finding(title=title, detail=detail, proposal=probe.remedy, data=data),
            recovery=f"{self.name} is back up",
            word="down" if health.condition == "down" else "unsteady",
            since=health.since,
        )


def _summary(memory: Memory, probe: Probe) -> str:
    condition = memory.health.condition
    if condition == "up":
        if probe.ok:
            return f"up · {probe.words} · {(probe.latency or 0) * 1000:.0f} ms"
        return f"rechecking · {probe.words}"
    if condition == "down":
        return f"down · {memory.cause.words}"
    failed, total = memory.health.share
    word = "partly failing" if condition == "partial" else "unstable"
    return f"{word} · {failed} of {total} · {memory.cause.words}"


def _certificate_warning(host: str, end: float, now: float) -> Finding:
    return Finding(
        type="warning",
        severity="warning",
        title=f"The certificate of {host} expires on {iso(end)[:10]}",
        detail=f"That is in {coarse(end - now)}, at {moment(end)}.",
        proposal="Renew it, or check why the automatic renewal hasn't run.",
        data={"host": host, "expires_at": iso(end)},
    )


WATCH = SiteWatch
