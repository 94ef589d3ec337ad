"""One look at a new tip: run the suite, compare, blame, and remember."""

import asyncio
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.errors import CannotSee
from ronde.model.events import Finding
from ronde.text.clean import count
from ronde.watches.context import Context
from ronde.watches.tests import collapse
from ronde.watches.tests.clone import short
from ronde.watches.tests.culprits import Blame, CulpritSearch
from ronde.watches.tests.environment import TestEnvironment
from ronde.watches.tests.memory import Memory, aged, compare, merged, size_of, suite_error_of
from ronde.watches.tests.notices import RegressionNotices, listing
from ronde.watches.tests.remote import Tip
from ronde.watches.tests.results import EVERYTHING, SUITE, Results, pack
from ronde.watches.tests.shell import no_network

_SLACK = 30  # seconds, on top of ten times the suite's usual time, before a rerun is said to hang


class Reading(Struct, frozen=True):
    """What a look learned: the new memory, and any news that is told only once."""

    memory: Memory
    findings: tuple[Finding, ...] = ()


async def check_tip(
    environment: TestEnvironment, context: Context, memory: Memory, tip: Tip
) -> Reading:
    """Test `tip`. Raises CannotSee if nothing passes and no commit is to blame."""
    context.engine.progress(f"testing {short(tip.commit)}")
    results = await environment.test(tip.commit)
    note = environment.setup.note
    if results.timed_out:
        await _require_hang(environment, memory, tip, results)
    comparison = await asyncio.to_thread(compare, memory, results)
    environment.former_names = comparison.former_names
    search = CulpritSearch(
        environment, tip.commit, results, context.engine.progress, comparison.unproven
    )
    blames: list[Blame] = []
    for good, tests in comparison.suspects.items():
        blames += await search.blame(tests, good, set(memory.flaky))
    if any(blame.cause == "environment" for blame in blames) and environment.setup.borrowed:
        raise no_network()
    if not memory.current:  # 0.1.0 made its environment in another way, which is no news
        blames = [blame for blame in blames if blame.cause != "environment"]
    if search.flaky and (results.timed_out or not results.ran):  # by chance, so it showed nothing
        raise environment.no_result(tip.commit, results)
    explained = blames or comparison.regressions
    if not explained and (results.timed_out or not results.passed):
        raise await _blindness(environment, context, memory, tip, results)
    shrinkage = await collapse.explain(environment, context, memory, tip, results)
    notices = RegressionNotices(environment, context, tip, results, search.reverts)
    new = [await notices.regression(blame) for blame in _by_culprit(blames)]
    regressions = merged([*comparison.regressions, *new])
    regressed = set().union(*(regression.tests for regression in regressions))
    flaky = aged(memory.flaky, results.with_verdict("failed", search.flaky))
    old = _already_failing(results, regressed, search.flaky)
    gone = f" {count(comparison.vanished, 'failing test')} removed or skipped, not fixed."
    size = size_of(results, memory.known_tests | regressed)
    same_commit = tip.commit == memory.commit
    remembered = Memory(
        fingerprint=memory.fingerprint,
        branch=tip.branch,
        commit=tip.commit,
        passing=await asyncio.to_thread(pack, comparison.passing | search.flaky),
        regressions=regressions,
        flaky=flaky,
        current=True,
        failing=pack((results.broken | results.failed).keys() - regressed - search.flaky),
        size=min(size, max(memory.size, len(results.passed))) if results.broken else size,
        seconds=memory.seconds if results.broken or same_commit else results.seconds,
        suite_error=suite_error_of(results) if not regressed else "",
        summary=_summary(results, tip, len(regressed), len(old), len(flaky)),
        detail=context.redact(_detail(environment, tip, results, old, note, context.redact)),
        recovery_detail=f"Tested at {short(tip.commit)}.{gone if comparison.vanished else ''}",
    )
    return Reading(remembered, (shrinkage,) if shrinkage else ())


async def _require_hang(
    environment: TestEnvironment, memory: Memory, tip: Tip, results: Results
) -> None:
    """Raises CannotSee unless the run was stopped by a hang, rather than for being slow."""
    timeout = environment.options.timeout
    hangs = bool(memory.commit) and 2 * memory.seconds < timeout
    if memory.commit and not hangs and results.running:
        hangs = (await environment.test(tip.commit, [results.running])).timed_out
    if not hangs:
        raise environment.no_result(tip.commit, results)
    if memory.seconds:
        environment.limit = min(timeout, round(10 * memory.seconds) + _SLACK)


async def _blindness(
    environment: TestEnvironment, context: Context, memory: Memory, tip: Tip, results: Results
) -> CannotSee:
    """Why the loop can't speak, with the commit that silenced it if there is one."""
    await environment.start_from(tip.commit)
    failure = environment.no_result(tip.commit, results)
    if results.green:
        finding = await collapse.explain(environment, context, memory, tip, results)
        if finding:
            title = finding.title.removeprefix(f"{context.name}: ")
            return CannotSee(title, remedy=f"{finding.detail}\n{failure.remedy}", cause="no result")
    return failure


def _by_culprit(blames: Iterable[Blame]) -> list[Blame]:
    """Joins the blames that have the same cause and culprit."""
    joined: dict[tuple[str, ...], Blame] = {}
    for blame in blames:
        key = (blame.cause, *blame.commits[-1:])
        if same := joined.get(key):
            widest = max(same, blame, key=lambda one: len(one.commits))
            alone = same.alone and blame.alone
            blame = replace(widest, tests=same.tests | blame.tests, alone=alone)
        joined[key] = blame
    return list(joined.values())


def _already_failing(results: Results, regressed: set[str], flaky: set[str]) -> list[str]:
    """Tests that fail and files that don't load, which the loop never saw work."""
    told = {id(results.failure_of(name)) for name in regressed | flaky}
    failures = results.broken | results.failed
    return sorted(
        name.rstrip(":.") for name, why in failures.items() if name and id(why) not in told
    )


def _summary(results: Results, tip: Tip, regressed: int, old: int, flaky: int) -> str:
    parts = [f"{regressed:,} failing"] if regressed else []
    parts.append(f"{len(results.passed):,} passing at {short(tip.commit)}")
    parts += [f"{old:,} already failing"] if old else []
    parts += [f"{flaky:,} flaky"] if flaky else []
    if len(results.skipped) > len(results.passed):
        parts.append(f"{len(results.skipped):,} skipped")
    if results.bad_exit and not (regressed or old or results.failed):
        parts.append("the command itself fails")
    return " · ".join(parts)


def _detail(
    environment: TestEnvironment,
    tip: Tip,
    results: Results,
    old: list[str],
    note: str,
    redact: Callable[[str], str],
) -> str:
    lines = [f"Ran `{environment.runner.command}` on {tip.branch} at {short(tip.commit)}."]
    lines += [note] if note else []
    if SUITE in results.passed or SUITE in results.failed:
        lines.append("It gave only an exit code, so the suite counts as one test.")
    if results.skipped:
        lines.append(f"{count(len(results.skipped), 'test')} skipped.")
    if old:
        lines += ["Already failing, so no notice will come for:", listing(old, redact)]
        if first := results.broken.get(EVERYTHING) or next(iter(results.broken.values()), None):
            lines.append(redact(first.message).strip().rpartition("\n")[2][:300])
    return "\n".join(lines)
