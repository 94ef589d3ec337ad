"""Trying an agent's patch on the tip of the private clone."""

from collections.abc import Sequence

from ronde.model.events import Event, Finding, Section
from ronde.text.clean import count
from ronde.watches.tests.bench import Bench
from ronde.watches.tests.clone import short
from ronde.watches.tests.evidence import Tree
from ronde.watches.tests.notice import failure_sections, listing


async def try_patch(bench: Bench, tip: str, event: Event, patch: str) -> Finding:
    tests: list[str] = event.data["tests"]
    await bench.start_from(tip)
    if complaint := await bench.clone.apply(patch, bench.source.inside):
        return unverified(event, f"it does not apply on {short(tip)}", complaint)
    results = await bench.test_files(tests if event.data.get("alone") else ())
    left = sorted(set(tests) - results.having("passed", tests))
    where = f"Tried on {short(tip)} in the private clone. Your checkout is unchanged."
    if left:
        tree = Tree(bench.clone.root, await bench.clone.files())
        sections = [*failure_sections(tree, results, left), Section("Not passing", listing(left))]
        why = f"{count(len(left), 'test')} still {'do' if left[1:] else 'does'} not pass"
        return unverified(event, why, where, sections)
    passing = f"all {len(tests):,} tests pass" if tests[1:] else "the test passes"
    return Finding(
        type="advice",
        title=f"{event.loop}: the patch is verified: {passing}",
        detail=where,
        sections=(Section("Patch", patch, "diff"),),
        proposal="Read it, then apply it with `git apply`.",
        copy=patch,
        data={"verified": True, "tests": tests, "tip": tip},
        thread=event.thread,
    )


def unverified(event: Event, why: str, detail: str, sections: Sequence[Section] = ()) -> Finding:
    return Finding(
        type="advice",
        severity="warning",
        title=f"{event.loop}: the patch is not verified: {why}",
        detail=detail,
        sections=tuple(sections),
        data={"verified": False, "tests": event.data["tests"]},
        thread=event.thread,
    )
