"""A commit's or a run's checks, from GitHub's three systems, as one list."""

from collections import Counter
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from typing import Literal, TypeVar

from msgspec import Struct

from ronde.text.clean import count
from ronde.watches.github.api import GitHub, Hidden
from ronde.watches.github.shapes import CheckRuns, Job, Jobs, Run, Runs, Status, Statuses
from ronde.watches.replies import timestamp

T = TypeVar("T")
Outcome = Literal["running", "passed", "failed"]

UNKNOWN_COMMIT = "No commit found"
_PASSING = ("success", "neutral", "skipped")
_WORDS = {"failure": "failed", "success": "passed", "in_progress": "running", "error": "failed"}
_MOST_LISTED = 20


class Check(Struct, frozen=True):
    key: str  # differs for each attempt
    name: str
    outcome: Outcome
    word: str  # GitHub's own, if it is not a usual one
    step: str = ""
    note: str = ""
    link: str = ""
    ended_at: float = 0.0

    @property
    def headline(self) -> str:
        return f"{self.name} {self.word}" + (f' at step "{self.step}"' if self.step else "")

    @property
    def line(self) -> str:
        return self.headline + (f": {self.note}" if self.note else "")


class Checks(Struct, frozen=True):
    each: tuple[Check, ...] = ()
    runs: tuple[Run, ...] = ()
    unreadable: str = ""  # a sentence, if the token cannot read them all

    @property
    def failed(self) -> list[Check]:
        """The first to fail comes first; one that was only cancelled is rarely the cause."""
        failed = (check for check in self.each if check.outcome == "failed")
        return sorted(failed, key=lambda check: (check.word == "cancelled", check.ended_at))

    @property
    def running(self) -> bool:
        # A job that waits for another is not listed yet, so its run has the last word.
        return any(check.outcome == "running" for check in self.each) or any(
            _outcome(run) == "running" for run in self.runs
        )

    @property
    def finished(self) -> bool:
        return bool(self.each) and not self.running

    @property
    def tally(self) -> str:
        if self.finished and not self.failed:
            return f"{count(len(self.each), 'check')} passed"
        words = Counter("passed" if c.outcome == "passed" else c.word for c in self.each)
        return ", ".join(f"{number} {word}" for word, number in words.items()) or "no checks yet"

    @property
    def listing(self) -> str:
        ordered = self.failed + [check for check in self.each if check.outcome != "failed"]
        return listed(ordered)


def listed(checks: Sequence[Check]) -> str:
    lines = [check.line for check in checks[:_MOST_LISTED]]
    more = [f"and {len(checks) - _MOST_LISTED} more"] if len(checks) > _MOST_LISTED else []
    return "\n".join(lines + more)


def _outcome(item: Job | Run) -> Outcome:
    if item.status != "completed" or not item.conclusion:
        return "running"
    return "passed" if item.conclusion in _PASSING else "failed"


def word_for(item: Job | Run) -> str:
    raw = (item.status if _outcome(item) == "running" else item.conclusion) or "pending"
    return "timed out" if raw == "timed_out" else _WORDS.get(raw, raw)


def _from_job(job: Job, run: Run | None = None) -> Check:
    outcome, word = _outcome(job), word_for(job)
    steps = (step for step in job.steps or () if step.conclusion not in (None, *_PASSING))
    step = next(steps, None) if outcome == "failed" else None
    if outcome == "failed" and run and _outcome(run) == "passed":
        outcome, word = "passed", f"{word}, which its workflow allows"
    return Check(
        key=f"{job.id} {job.name} {run.run_attempt if run else ''}".strip(),
        name=job.name,
        outcome=outcome,
        word=word,
        step=step.name if step else "",
        note=(job.output and job.output.title) or "",
        link=job.html_url or (run and run.html_url) or "",
        ended_at=timestamp(job.completed_at),
    )


def _from_status(status: Status) -> Check:
    outcomes: dict[str, Outcome] = {"success": "passed", "failure": "failed", "error": "failed"}
    return Check(
        key=f"{status.id} {status.context}",
        name=status.context,
        outcome=outcomes.get(status.state, "running"),
        word=_WORDS.get(status.state, status.state),
        note=status.description or "",
        link=status.target_url or "",
        ended_at=timestamp(status.updated_at),
    )


def _of_run(run: Run, jobs: Sequence[Job]) -> list[Check]:
    checks = [_from_job(job, run) for job in jobs]
    outcome = _outcome(run)
    # A run can fail with no failed job, as when its workflow file is wrong.
    if not checks or (outcome != "passed" and all(check.outcome != outcome for check in checks)):
        key, name = f"run {run.id} {run.run_attempt}", run.name or "the workflow"
        checks.append(Check(key, name, outcome, word_for(run), link=run.html_url or ""))
    return checks


async def _unless_hidden(request: Awaitable[tuple[T, ...]], hidden: list[Hidden]) -> tuple[T, ...]:
    try:
        return await request
    except Hidden as refusal:
        hidden.append(refusal)
        return ()


async def _jobs(api: GitHub, repository: str, run: Run) -> tuple[Job, ...]:
    path = f"/repos/{repository}/actions/runs/{run.id}/jobs"
    return await _unless_hidden(api.all(path, Jobs, lambda page: page.jobs), [])


async def of_run(api: GitHub, repository: str, run_id: str) -> Checks:
    run = await api.get(f"/repos/{repository}/actions/runs/{run_id}", Run)
    return Checks(tuple(_of_run(run, await _jobs(api, repository, run))), (run,))


async def of_commit(api: GitHub, repository: str, sha: str) -> Checks:
    """A token may be able to read only some of the systems. Raises Hidden if it reads none."""
    root = f"/repos/{repository}"
    hidden: list[Hidden] = []
    if len(sha) < 40:  # runs are found only by the whole hash
        with suppress(Hidden):
            sha = (await api.get(f"{root}/commits/{sha}/status", Statuses)).sha or sha
    commit = f"{root}/commits/{sha}"
    runs = await _unless_hidden(
        api.all(f"{root}/actions/runs", Runs, lambda page: page.workflow_runs, head_sha=sha), hidden
    )
    check_runs = await _unless_hidden(
        api.all(f"{commit}/check-runs", CheckRuns, lambda page: page.check_runs), hidden
    )
    statuses = await _unless_hidden(
        api.all(f"{commit}/status", Statuses, lambda page: page.statuses), hidden
    )
    runs = tuple(run for run in runs if run.head_sha.startswith(sha) or not run.head_sha)
    # GitHub lists no runs, without complaint, for a commit that it has never seen.
    for refusal in hidden:
        if UNKNOWN_COMMIT in str(refusal):
            raise refusal
    if len(hidden) == 3:
        raise hidden[0]

    suites: dict[int | None, dict[str, Job]] = {}
    for job in sorted(check_runs, key=lambda job: job.id):
        suites.setdefault(job.check_suite.id if job.check_suite else None, {})[job.name] = job
    latest = {
        (run.workflow_id or run.name, run.event): run for run in sorted(runs, key=lambda r: r.id)
    }
    checks: list[Check] = []
    for run in runs:
        jobs = tuple(suites.pop(run.check_suite_id, {}).values()) if run.check_suite_id else ()
        if latest[run.workflow_id or run.name, run.event] is run:
            if not jobs or any(_outcome(job) == "failed" for job in jobs):
                jobs = await _jobs(api, repository, run) or jobs  # only these name their steps
            checks += _of_run(run, jobs)
            for job in jobs:
                suites.get(None, {}).pop(job.name, None)
    checks += [_from_job(job) for suite in suites.values() for job in suite.values()]
    checks += map(_from_status, statuses)
    unreadable = f"Some checks may be missing: {hidden[0]}." if hidden else ""
    return Checks(tuple(checks), tuple(latest.values()), unreadable)
