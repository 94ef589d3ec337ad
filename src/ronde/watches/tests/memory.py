"""What a `tests` loop remembers, and how a run of the whole suite changes it. Pure."""

from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from ronde.model.events import Finding
from ronde.watches.base import digest
from ronde.watches.tests.renaming import moves, renames
from ronde.watches.tests.results import EVERYTHING, SUITE, Results, is_scope, pack, unpack

_FLAKY_FOR = 10  # runs without a failure, after which a test is no longer called flaky


class Regression(Struct, frozen=True):
    """Tests that stopped passing for one cause, with the notice that told of it."""

    key: str
    good: str  # the commit where its tests last passed
    failing: bytes  # packed names, which shrink as they are fixed
    blocked: bytes  # those that don't run at all
    finding: Finding
    recovery: str

    @property
    def tests(self) -> set[str]:
        return unpack(self.failing) | unpack(self.blocked)


class Memory(Struct, frozen=True, omit_defaults=True):
    """The branch's state at the last commit tested."""

    fingerprint: str = field(default="", name="shape")  # of the options
    branch: str = ""
    commit: str = ""  # the last one tested
    passing: bytes = b""  # packed names whose last real verdict is a pass
    regressions: tuple[Regression, ...] = ()
    flaky: dict[str, int] = {}  # with the runs left until it is forgotten
    suite_error: str = field(default="", name="halt")  # see `suite_error_of`
    summary: str = ""
    detail: str = ""
    recovery_detail: str = ""
    current: bool = False  # False if 0.1.0 stored it, without the fields below
    failing: bytes = b""  # packed names of the tests and files that were never seen to work
    size: int = 0  # see `size_of`
    seconds: float = 0.0  # how long the suite took, when it last ran to its end

    @property
    def known_tests(self) -> set[str]:
        """Those that were seen to pass."""
        return unpack(self.passing).union(*(one.tests for one in self.regressions))

    @property
    def awaits_environment(self) -> bool:
        """Whether a failure may end without a commit."""
        return any(one.finding.data["cause"] == "environment" for one in self.regressions)


class RunComparison(Struct, frozen=True):
    """How a run differs from the memory."""

    suspects: dict[str, set[str]]  # tests that no longer pass, by the commit where they did
    regressions: list[Regression]  # the old ones that go on
    passing: set[str]
    vanished: int  # tests of old regressions that were removed or skipped, and not fixed
    unproven: set[str]  # suspects that are new since the last look, and may never have passed
    former_names: dict[str, str]  # of the suspects that were moved or renamed


def size_of(results: Results, known: set[str]) -> int:
    """How many tests pass, or are accounted for by a failure."""
    named = known - {SUITE} or known
    return len(results.passed) + len(results.failing(named - results.passed))


def suite_error_of(results: Results) -> str:
    """Identifies an error that may have kept any test from running, in a run where some ran."""
    return digest(sorted(results.failed)) if results.ran and EVERYTHING in results.broken else ""


def compare(memory: Memory, results: Results) -> RunComparison:
    # Tests passed despite this error, last time.
    if memory.suite_error and memory.suite_error == suite_error_of(results):
        narrower = {scope: why for scope, why in results.broken.items() if scope != EVERYTHING}
        results = replace(results, broken=narrower)
    passed_before = unpack(memory.passing)
    before = passed_before - results.passed - {SUITE}
    broke = results.failing(before)
    # The exit code speaks only for what no test explains, such as a step after the tests.
    explained = broke or results.failed or any(results.broken)
    unproven = _newly_failing(memory, results)
    if SUITE in passed_before and not unproven and (len(passed_before) == 1 or not explained):
        broke |= results.failing([SUITE])
    gone = results.with_verdict("absent", before) - results.skipped
    former_names = moves(gone, unproven, results)
    unproven -= {name for name in unproven if any(new.startswith(name) for new in former_names)}
    before -= set(former_names.values())
    # Another title is only a guess, so those stay unproven.
    arrived = results.passed - passed_before
    former_names |= renames(gone & before, unproven & results.failed.keys(), arrived)
    suspects = {memory.commit: broke | unproven | set(former_names)}
    regressions = []
    vanished = 0
    for regression in memory.regressions:
        failing = unpack(regression.failing)
        blocked = unpack(regression.blocked)
        vanished += len(results.with_verdict("absent", failing | blocked))
        # A test that runs again and fails was hidden by the broken build, perhaps not broken by it.
        suspects.setdefault(regression.good, set()).update(results.with_verdict("failed", blocked))
        failing = results.failing(failing)
        blocked = results.with_verdict("blocked", blocked)
        if failing or blocked:
            regressions.append(replace(regression, failing=pack(failing), blocked=pack(blocked)))
    # A failure can stop a command early, so only a green run shows that a test is gone.
    unjudged = before & results.skipped if results.green else before - broke
    suspects = {good: tests for good, tests in suspects.items() if tests}
    passing = results.passed | unjudged | results.with_verdict("passed", [SUITE])
    return RunComparison(suspects, regressions, passing, vanished, unproven, former_names)


def _newly_failing(memory: Memory, results: Results) -> set[str]:
    """Tests that fail and files that don't load, which the last look didn't have."""
    if not memory.commit or results.green:
        return set()
    known = memory.known_tests
    scopes = {scope for scope in results.broken if is_scope(scope)} - unpack(memory.failing)
    files = {scope for scope in scopes if not any(name.startswith(scope) for name in known)}
    stand_ins = {id(why) for why in results.broken.values()}  # in a JUnit report, for a file
    tests = {name for name, why in results.failed.items() if id(why) not in stand_ins}
    return (tests - known - unpack(memory.failing) - {SUITE}) | files


def merged(regressions: Iterable[Regression]) -> tuple[Regression, ...]:
    """One regression for each culprit, with the notice of the later one."""
    by_key: dict[str, Regression] = {}
    for new in regressions:
        if old := by_key.get(new.key):
            failing = pack(unpack(old.failing) | unpack(new.failing))
            new = replace(
                new, failing=failing, blocked=pack(unpack(old.blocked) | unpack(new.blocked))
            )
        by_key[new.key] = new
    return tuple(by_key.values())


def aged(flaky: dict[str, int], again: set[str]) -> dict[str, int]:
    """The flaky tests after one more run, in which those in `again` failed by chance."""
    older = {name: runs - 1 for name, runs in flaky.items() if runs > 1}
    return older | dict.fromkeys(sorted(again), _FLAKY_FOR)
