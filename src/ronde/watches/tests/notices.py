"""A regression in words: the tests, the assertion, the commit, and the fix that was tried."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from ronde.model.events import Finding, Section
from ronde.text.clean import count, shorten
from ronde.watches.context import Context
from ronde.watches.tests.clone import Commit, short
from ronde.watches.tests.culprits import Blame
from ronde.watches.tests.environment import TestEnvironment
from ronde.watches.tests.evidence import Place, SourceTree, nearest_hunks
from ronde.watches.tests.memory import Regression
from ronde.watches.tests.remote import Tip
from ronde.watches.tests.reproduction import reproduction
from ronde.watches.tests.results import SUITE, Results, pack
from ronde.watches.tests.reverts import Reverts

MOST_NAMES = 1000  # in an event's data
_MOST_SHOWN = 3
_DIFF_CHARS = 8000


def listing(lines: Sequence[str], redact: Callable[[str], str], most: int = 10) -> str:
    """The first few, one on each line."""
    shown = [shorten(redact(line), 200) for line in lines[:most]]
    if len(lines) > most:
        shown.append(f"and {len(lines) - most:,} more")
    return "\n".join(shown)


def short_name(test: str) -> str:
    """Without its file or package."""
    return test.rpartition("::")[2]


def failure_sections(
    tree: SourceTree, results: Results, names: Sequence[str], redact: Callable[[str], str]
) -> list[Section]:
    """The first few distinct failures; all but the first are folded."""
    sections: dict[str, Section] = {}
    for name in names[:MOST_NAMES]:
        if (
            failure := results.failure_of(name)
        ) and failure.message + failure.trace not in sections:
            heading = "Error" if results.verdict(name) == "blocked" else shorten(redact(name), 120)
            if text := tree.show(failure, name, redact):
                section = Section(heading, text, "code", folded=bool(sections))
                sections[failure.message + failure.trace] = section
        if len(sections) == _MOST_SHOWN:
            break
    return list(sections.values())


class RegressionNotices:
    """Writes the notice for each regression at one tip."""

    def __init__(
        self,
        environment: TestEnvironment,
        context: Context,
        tip: Tip,
        results: Results,
        reverts: Reverts,
    ) -> None:
        self._environment = environment
        self._clone = environment.clone
        self._context = context
        self._redact = context.redact
        self._tip = tip
        self._results = results
        self._reverts = reverts

    async def regression(self, blame: Blame) -> Regression:
        blocked = self._results.with_verdict("blocked", blame.tests)
        failed = blame.tests - blocked
        names = sorted(failed) + sorted(blocked)
        await self._environment.start_from(self._tip.commit)
        tree = SourceTree(self._clone.root, await self._clone.files())
        sections = failure_sections(tree, self._results, names, self._redact)
        if len(names) > 1:
            sections.append(Section("Tests", listing(names, self._redact), folded=not failed))
        opening, recovery = self._titles(names, any_ran=bool(failed))
        command = reproduction(self._environment, self._tip.commit, names if blame.alone else ())
        finding = Finding(
            title=opening,
            sections=tuple(sections),
            copy=command,
            data={
                "tests": names[:MOST_NAMES],
                "count": len(names),
                "commit": None,
                "cause": blame.cause,
                "branch": self._tip.branch,
                "tip": self._tip.commit,
                "last_good": blame.good,
                "alone": blame.alone,
                "reproduce": command,
            },
        )
        if blame.commits:
            key = blame.commits[-1]
            finding = await self._with_culprit(finding, blame, tree, names)
        else:
            key = f"{blame.cause} {self._tip.commit}"
            finding = _without_culprit(finding, blame, self._tip)
        lines = [finding.detail]
        if blame.rewritten:
            lines.append(f"{self._tip.branch} was force-pushed since {short(blame.good)}.")
        if not blame.alone:
            lines.append("The failure shows only when the whole suite runs.")
        finding = self._for_memory(replace(finding, detail="\n".join(lines)))
        recovery = self._redact(recovery)
        return Regression(key, blame.good, pack(failed), pack(blocked), finding, recovery)

    def _titles(self, names: Sequence[str], *, any_ran: bool) -> tuple[str, str]:
        """The start of the notice's title, and the title of its recovery."""
        if len(names) == 1:
            subject = shorten(self._redact(short_name(names[0])), 60)
            fail = "fails"
            run = "runs"
        else:
            subject = count(len(names), "test")
            fail = "fail"
            run = "run"
        start = f"{self._context.name}: {subject}"
        if self._results.timed_out and (not any_ran or self._results.running in names):
            hanging = shorten(self._redact(short_name(self._results.running)), 60)
            start = f"{self._context.name}: {hanging or SUITE}"
            return f"{start} hangs", f"{start} no longer hangs"
        if any_ran:
            return f"{start} {fail}", f"{start} no longer {fail}"
        return f"{start} no longer {run}", f"{start} {run} again"

    async def _with_culprit(
        self, finding: Finding, blame: Blame, tree: SourceTree, names: Sequence[str]
    ) -> Finding:
        """Adds the commit at fault, its changes, and what reverting it does."""
        commits = await self._clone.commits("--no-walk=unsorted", *blame.commits)
        first = self._results.failure_of(names[0])
        places = tree.places(first, names[0]) if first else []
        clues = "\n".join([*names[:20], *(section.text for section in finding.sections)])
        changes = await self._changes(commits, places, clues)
        outcome, proposal = await self._revert(blame, commits)
        culprit = commits[-1]
        data: dict[str, Any] = {
            "commit": culprit.hash,
            "author": culprit.author,
            "subject": culprit.subject,
            "revert": outcome,
        }
        if len(commits) > 1:
            data["range"] = blame.commits
        since, detail = _describe_culprit(commits)
        return replace(
            finding,
            title=f"{finding.title} since {since}",
            detail=detail,
            sections=(*finding.sections, *changes),
            proposal=proposal,
            data=finding.data | data,
        )

    def _for_memory(self, finding: Finding) -> Finding:
        """A regression's finding is stored, so it must hold no secret."""
        redact = self._redact
        return replace(
            finding,
            title=redact(finding.title),
            detail=redact(finding.detail),
            sections=tuple(
                replace(part, heading=redact(part.heading), text=redact(part.text))
                for part in finding.sections
            ),
            copy=redact(finding.copy),
            data={key: _redact_value(value, redact) for key, value in finding.data.items()},
        )

    async def _changes(
        self, commits: list[Commit], places: list[Place], clues: str
    ) -> list[Section]:
        last = commits[-1].hash
        diff = await self._clone.diff(commits[0].hash, last)
        sections = []
        if len(commits) > 1:
            suspects = [commit.description for commit in commits]
            sections.append(Section("Suspects", listing(suspects, self._redact)))
        elif commits[0].merge:
            merged = await self._clone.commits("-n", "500", f"{last}^..{last}")
            lines = [commit.description for commit in merged[1:]]
            sections.append(Section("It merged", listing(lines, self._redact, most=5)))
        if diff:
            whole = shorten(self._redact(diff[: 2 * _DIFF_CHARS]), _DIFF_CHARS).rstrip("\n")
            nearest = nearest_hunks(diff, places, clues, self._redact)
            sections.append(Section("Nearest change", nearest, "diff"))
            sections.append(Section("Whole diff", whole, "diff", folded=True))
        return sections

    async def _revert(self, blame: Blame, commits: list[Commit]) -> tuple[str, str]:
        """What it does on the tip: `passes`, `fails` or `conflicts`, and the proposal."""
        hashes = " ".join(short(commit.hash) for commit in reversed(commits))
        has_merge = any(commit.merge for commit in commits)
        command = f"git revert -m 1 {hashes}" if has_merge else f"git revert {hashes}"
        tip = short(self._tip.commit)
        failing = await self._reverts.left(blame.commits, blame.tests, blame.alone)
        if failing is None:
            return "conflicts", f"Fix it by hand: `{command}` does not apply on {tip} (conflict)."
        if left := len(failing):
            still = f"{count(left, 'test')} still {'does' if left == 1 else 'do'} not pass"
            return "fails", f"Fix it by hand: `{command}` applies on {tip}, but {still}."
        then = "the test then passes" if len(blame.tests) == 1 else "the tests then pass"
        return "passes", f"{command} (tried on {tip}: it applies, and {then})"


def _redact_value(value: object, redact: Callable[[str], str]) -> object:
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _describe_culprit(commits: list[Commit]) -> tuple[str, str]:
    """What follows "since" in the title, and the detail."""
    first = short(commits[0].hash)
    last = short(commits[-1].hash)
    if len(commits) > 1:
        return (
            f"one of {len(commits)} commits, {first} to {last}",
            f"The commits before {last} in that range cannot be tested, so any may be at fault.",
        )
    if commits[0].merge:
        return last, f"Broken by the merge {commits[0].description}"
    return last, f"Broken by {commits[0].description}"


def _without_culprit(finding: Finding, blame: Blame, tip: Tip) -> Finding:
    good = short(blame.good)
    if blame.cause == "environment":
        return replace(
            finding,
            title=f"{finding.title}: the environment changed",
            detail=f"No commit is at fault: {good} passed before, and now fails in the same tests.",
            proposal="Look at what changed outside the repository: a dependency, a tool, a service "
            "or the date. The tests run again at each turn, until they pass.",
        )
    return replace(
        finding,
        title=f"{finding.title} since {tip.branch} was moved to {short(tip.commit)}",
        detail=f"No new commit is at fault: what passed at {good} already fails where the "
        "histories part.",
        proposal=f"See what the branch lost: git diff {short(tip.commit)} {good}",
        data=finding.data | {"commit": tip.commit},
    )
