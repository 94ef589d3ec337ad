"""A Statuspage site's answers. Sites that imitate it leave lists out, or make them null."""

import re

from msgspec import Struct

from ronde.model.errors import CannotSee
from ronde.text.clean import one_line
from ronde.text.extract import html_text
from ronde.text.suggest import nearest
from ronde.watches.replies import excerpt, timestamp


class Component(Struct, frozen=True):
    id: str = ""
    name: str = ""
    status: str | None = None
    group_id: str | None = None

    @property
    def troubled(self) -> bool:
        return self.status not in (None, "operational", "under_maintenance")

    @property
    def line(self) -> str:
        return f"{self.name}: {(self.status or 'unknown').replace('_', ' ')}"


class Affected(Struct, frozen=True):
    code: str = ""


class Update(Struct, frozen=True):
    id: str
    status: str | None = None
    body: str | None = None
    created_at: str | None = None
    affected_components: tuple[Affected, ...] | None = None

    @property
    def at(self) -> float:
        return timestamp(self.created_at)

    @property
    def words(self) -> str:
        body = self.body or ""
        return excerpt(html_text(body) if re.search(r"<(br|p|a|b|li)[ />]", body) else body)


class Incident(Struct, frozen=True):
    id: str
    name: str = ""
    status: str = ""
    impact: str | None = None
    shortlink: str | None = None
    created_at: str | None = None
    components: tuple[Component, ...] | None = None
    incident_updates: tuple[Update, ...] | None = None

    @property
    def over(self) -> bool:
        return self.status in ("resolved", "postmortem", "completed")

    @property
    def updates(self) -> list[Update]:
        """Oldest first."""
        newest_first = self.incident_updates or ()
        return sorted(newest_first, key=lambda update: update.at, reverse=True)[::-1]

    @property
    def component_ids(self) -> set[str]:
        ever = (each for u in self.incident_updates or () for each in u.affected_components or ())
        return {component.id for component in self.components or ()} | {a.code for a in ever}


class Overall(Struct, frozen=True):
    indicator: str | None = None
    description: str | None = None


class Summary(Struct, frozen=True):
    status: Overall
    components: tuple[Component, ...] | None = None
    incidents: tuple[Incident, ...] | None = None
    scheduled_maintenances: tuple[Incident, ...] | None = None


class History(Struct, frozen=True):
    incidents: tuple[Incident, ...] | None = None


def incidents_of(summary: Summary, history: History) -> list[Incident]:
    """Oldest first. The two answers are cached apart, so the one that knows more wins."""
    merged: dict[str, Incident] = {}
    for incident in (*reversed(history.incidents or ()), *reversed(summary.incidents or ())):
        other = merged.setdefault(incident.id, incident)
        if len(incident.incident_updates or ()) > len(other.incident_updates or ()):
            merged[incident.id] = incident
    return list(merged.values())


def choose(summary: Summary, names: list[str]) -> list[Component]:
    """The components with these names or ids, and the members of such groups."""
    components = summary.components or ()
    chosen: set[str] = set()
    for name in names:
        wanted = name.strip().casefold()
        found = {c.id for c in components if wanted in (c.name.strip().casefold(), c.id.casefold())}
        if not found:
            known = list(dict.fromkeys(component.name for component in components))
            listing = f"It has: {one_line(', '.join(known), 600) or 'none'}."
            raise CannotSee(
                f'the page has no component "{name}"',
                remedy=f"{nearest(name, known)} {listing}".strip(),
            )
        chosen |= found
    return [c for c in components if not names or c.id in chosen or c.group_id in chosen]
