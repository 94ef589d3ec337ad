"""From a status page to what is news. Pure."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.events import Finding
from ronde.model.judgement import Judgement, Pace, Problem
from ronde.model.times import MINUTE, moment
from ronde.text.clean import count
from ronde.watches.base import digest
from ronde.watches.replies import timestamp
from ronde.watches.status.page import Component, Incident, Summary, Update

_COMPONENTS = "components"  # the key of the problem that no incident explains
_MOST_REMEMBERED = 150  # incidents; the page lists its last 50
_MOST_LISTED = 15


class Memory(Struct, frozen=True, omit_defaults=True):
    shape: str = ""
    updates: dict[str, frozenset[str]] = {}  # those seen, by incident
    open: dict[str, str] = {}  # the cause of each problem, by key
    resolved: frozenset[str] = frozenset()
    horizon: float = 0.0  # the oldest incident listed at the first look


class Reading(Struct, frozen=True):
    summary: Summary
    incidents: list[Incident]
    components: list[Component]  # those watched


class StatusJudge:
    def __init__(
        self, name: str, url: str, memory: Memory, reading: Reading, now: float, *, whole: bool
    ) -> None:
        self._name = name
        self._url = url
        self._memory = memory
        self._reading = reading
        self._now = now
        self._whole = whole
        self._troubled = [component for component in reading.components if component.troubled]
        self._problems: list[Problem] = []
        self._closings: dict[str, Finding] = {}
        self._findings: list[Finding] = []
        self._said: list[str] = []

    def judge(self, shape: str) -> Judgement[Memory]:
        memory, incidents = self._memory, self._reading.incidents
        edited = memory.shape != shape
        seen, resolved, ongoing = dict(memory.updates), set(memory.resolved), []
        for incident in incidents:
            known = seen.get(incident.id, frozenset())
            ids = {update.id for update in incident.incident_updates or ()}
            seen[incident.id] = known | ids
            new = [u for u in incident.updates if u.id not in known] if ids - known else []
            if incident.over and not known and new and new[-1].at < memory.horizon:
                new = []  # an old one, back among the last 50 because another was deleted
            # A cache can serve an old copy: only a new update opens an incident again.
            over = incident.over or (incident.id in resolved and not new)
            (resolved.add if over else resolved.discard)(incident.id)
            followed = incident.id in memory.open and not edited
            if (new or followed or not over) and (followed or self._concerns(incident)):
                ongoing += [] if over else [incident]
                self._follow(incident, new if memory.shape else [], over)
        self._judge_components(explained=bool(ongoing))
        self._close_the_rest(edited)
        listed = {incident.id for incident in incidents}
        for key in [key for key in seen if key not in listed][:-_MOST_REMEMBERED]:
            del seen[key]
        summary = self._summary(ongoing)
        serviced = any(c.status == "under_maintenance" for c in self._reading.components)
        return Judgement(
            memory=Memory(
                shape,
                seen,
                {problem.key: problem.cause for problem in self._problems},
                frozenset(resolved & seen.keys()),
                memory.horizon if memory.shape else _horizon(incidents),
            ),
            summary=summary,
            detail=self._detail(),
            findings=tuple(self._findings),
            problems=tuple(self._problems),
            closings=self._closings,
            text="\n".join([*self._said, summary]),
            pending=serviced and not self._whole,
            pace=Pace(MINUTE, "an incident is open") if ongoing else None,
        )

    def _concerns(self, incident: Incident) -> bool:
        if self._whole:
            return True
        watched = self._reading.components
        if named := incident.component_ids:
            return any(component.id in named for component in watched)
        # It names no component, so go by the state of ours, and by its words.
        words = " ".join([incident.name, *(u.body or "" for u in incident.updates)]).casefold()
        return bool(self._troubled) or any(c.name.casefold() in words for c in watched)

    def _follow(self, incident: Incident, new: Sequence[Update], over: bool) -> None:
        cause = self._memory.open.get(incident.id)
        if over:
            finding = self._finding(incident, new)
            self._said += [f"{incident.name} ({incident.status})", finding.detail] if new else []
            if cause:
                proposal = "Retry what failed meanwhile."
                self._closings[incident.id] = replace(finding, proposal=proposal)
            elif new and incident.id in self._memory.updates:
                self._findings.append(finding)
            elif new:
                title = f"{self._name}: {incident.name} (opened and resolved between two looks)"
                proposal = "See whether anything of yours failed meanwhile."
                self._findings.append(replace(finding, title=title, proposal=proposal))
            return
        finding = self._finding(incident, new or incident.updates[-1:])
        if new or not cause:
            cause = digest(cause, incident.id, [update.id for update in new])
            self._said.append(finding.detail)
        proposal = (
            "A fix is in place: try again what failed."
            if incident.status == "monitoring"
            else "Hold what depends on it: the fault is on their side."
        )
        severity = "error" if incident.impact in ("major", "critical") else "warning"
        began = timestamp(incident.created_at)
        self._problems.append(
            Problem(
                key=incident.id,
                cause=cause,
                finding=replace(finding, severity=severity, proposal=proposal),
                recovery=f"{self._name}: {incident.name} (resolved)",
                word="open",
                since=began if 0 < began < self._now else None,
            )
        )

    def _finding(self, incident: Incident, updates: Sequence[Update]) -> Finding:
        lines = []
        for update in updates:
            at = update.at
            label = (update.status or "update").replace("_", " ").capitalize()
            lines.append(f"{label}{', ' + moment(at, self._now) if at else ''}: {update.words}")
        affected = [component.name for component in incident.components or ()]
        if affected and not incident.over:
            lines.append(f"It affects {_some(affected)}.")
        return Finding(
            title=f"{self._name}: {incident.name} ({incident.status or 'open'})",
            detail="\n".join(lines),
            link=incident.shortlink or f"{self._url}/incidents/{incident.id}",
            data={"incident": incident.id, "status": incident.status, "impact": incident.impact},
        )

    def _judge_components(self, *, explained: bool) -> None:
        overall = self._reading.summary.status
        lines = [component.line for component in self._troubled]
        if self._whole and not lines and overall.indicator not in (None, "none", "maintenance"):
            lines = [overall.description or str(overall.indicator)]
        told = self._memory.open.get(_COMPONENTS)
        cause = told if explained else digest(lines)
        if lines and cause:
            more = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
            finding = Finding(
                title=f"{self._name}: {lines[0]}{more}",
                severity="warning",
                detail="\n".join([*lines[: _MOST_LISTED * bool(more)], "No incident explains it."]),
                proposal="Hold what depends on it: the fault is on their side.",
                link=self._url,
            )
            recovery = f"{self._name} is operational again"
            self._problems.append(
                Problem(
                    key=_COMPONENTS,
                    cause=cause,
                    finding=finding,
                    recovery=recovery,
                    word="degraded",
                )
            )
        elif told and self._closings:  # the incident's own end says it
            self._closings[_COMPONENTS] = Finding(
                title=f"{self._name} is operational again", notice=False
            )

    def _close_the_rest(self, edited: bool) -> None:
        accounted = {problem.key for problem in self._problems} | self._closings.keys()
        for key in self._memory.open.keys() - accounted:
            if edited:
                title = f"{self._name} no longer watches what was failing"
                self._closings[key] = Finding(title=title, notice=False)
            elif key != _COMPONENTS:
                title = f"{self._name}: the incident is no longer listed"
                self._closings[key] = Finding(title=title, link=self._url)

    def _summary(self, ongoing: Sequence[Incident]) -> str:
        if ongoing:
            many = f"{count(len(ongoing), 'incident')} · " if len(ongoing) > 1 else ""
            return f"{many}{ongoing[-1].name} ({ongoing[-1].status})"
        if self._whole and not self._troubled:
            return self._reading.summary.status.description or "no incident"
        return _some([component.line for component in self._troubled or self._reading.components])

    def _detail(self) -> str:
        components = self._troubled if self._whole else self._reading.components
        lines = [component.line for component in components[:_MOST_LISTED]]
        lines += [
            f"Maintenance: {work.name} ({work.status.replace('_', ' ')})"
            for work in self._reading.summary.scheduled_maintenances or ()
            if self._concerns(work)
        ][:3]
        return "\n".join(lines)


def _horizon(incidents: Sequence[Incident]) -> float:
    return min((update.at for each in incidents for update in each.updates), default=0.0)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
