"""What one run of the tests showed."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec
from msgspec import Struct, field

from ronde.text.clean import tail

SUITE = "the test suite"  # the exit code, as a test: the only one, if the command names none
EVERYTHING = ""  # the scope of a failure that stops all tests
_TRACE_CHARS = 6000

# `blocked`: it didn't run, because its file or the build is broken. `absent`: skipped or gone.
Verdict = Literal["passed", "failed", "blocked", "absent"]


class FailureDetail(Struct, frozen=True):
    """Why a test, a file or a command failed."""

    message: str  # the assertion
    trace: str = ""  # searched for files and lines

    @classmethod
    def of(cls, message: str, trace: str = "") -> "FailureDetail":
        if len(trace) > _TRACE_CHARS:
            trace = f"{trace[: _TRACE_CHARS // 2]}\n…\n{trace[-_TRACE_CHARS // 2 :]}"
        return cls(message.strip("\n")[:_TRACE_CHARS], trace)

    @classmethod
    def of_exit(cls, what: str, code: int, output: str) -> "FailureDetail":
        return cls.of(f"{what} exited with {code}.\n{tail(output[-20_000:], 20)}", output)


class Results(Struct):
    """Each test's outcome in one run. Of two, the first of failed, passed and skipped is kept."""

    passed: set[str] = field(default_factory=set)
    failed: dict[str, FailureDetail] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    broken: dict[str, FailureDetail] = field(
        default_factory=dict
    )  # by the start of its tests' names
    complete: bool = False  # the runner said that it reached its end, whatever its exit code
    bad_exit: FailureDetail | None = None
    timed_out: bool = False
    running: str = ""  # the test during which the run ended
    seconds: float = 0.0

    def add_pass(self, name: str) -> None:
        if name not in self.failed:
            self.passed.add(name)
            self.skipped.discard(name)

    def add_failure(self, name: str, failure: FailureDetail) -> None:
        self.failed.setdefault(name, failure)
        self.passed.discard(name)
        self.skipped.discard(name)

    def add_skip(self, name: str) -> None:
        if name not in self.failed and name not in self.passed:
            self.skipped.add(name)

    def stop(self, why: FailureDetail) -> None:
        """The run took too long. The test that was running hangs, and holds up the rest."""
        self.timed_out = True
        self.broken[EVERYTHING] = why
        if self.running:
            self.failed[self.running] = FailureDetail(why.message, why.trace)

    def carry_over(self, old: str, new: str) -> None:
        """A test that has no result under its new name takes that of its old one."""
        if self.verdict(new) != "absent":
            return
        if old in self.passed:
            self.add_pass(new)
        elif old in self.failed:
            self.add_failure(new, self.failed[old])
        elif old not in self.skipped and (why := self.failure_of(old)):
            self.broken[new] = why

    @property
    def ran(self) -> bool:
        return bool(self.passed or self.failed)

    @property
    def green(self) -> bool:
        return not self.failed and not self.broken

    def verdict(self, name: str) -> Verdict:
        if name in self.failed:
            return "failed"
        if name in self.passed:
            return "passed"
        if name == SUITE and self.ran:
            return "passed" if self.green and not self.bad_exit else "failed"
        return "blocked" if name not in self.skipped and self.failure_of(name) else "absent"

    def with_verdict(self, verdict: Verdict, names: Iterable[str]) -> set[str]:
        return {name for name in names if self.verdict(name) == verdict}

    def failing(self, names: Iterable[str]) -> set[str]:
        """Those that fail, or that something broken keeps from running."""
        return {name for name in names if self.verdict(name) in ("failed", "blocked")}

    def passing_in(self, name: str) -> set[str]:
        """That test if it passes, or the passing tests of that file or group."""
        if name in self.passed or not is_scope(name):
            return self.passed & {name}
        return {test for test in self.passed if test.startswith(name)}

    def failure_of(self, name: str) -> FailureDetail | None:
        """The test's own failure, or that of the narrowest broken scope around it."""
        if name in self.failed:
            return self.failed[name]
        if name == SUITE and self.ran:
            return next(iter(self.failed.values()), self.bad_exit)
        # Whichever is fewer: the scopes, or the prefixes of the name.
        few = len(self.broken) < len(name)
        starts = self.broken if few else (name[:end] for end in range(len(name) + 1))
        around = [scope for scope in starts if scope in self.broken and name.startswith(scope)]
        return self.broken[max(around, key=len)] if around else None

    def renamed(self, rename: Callable[[str], str]) -> "Results":
        return Results(
            set(map(rename, self.passed)),
            {rename(name): failure for name, failure in self.failed.items()},
            set(map(rename, self.skipped)),
            self.broken,
            self.complete,
            self.bad_exit,
            self.timed_out,
            rename(self.running),
            self.seconds,
        )


class Numbering:
    """Tells apart the tests of one run that share a name, or one would hide the other."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def next(self, name: str) -> str:
        self._seen[name] += 1
        return f"{name} ({self._seen[name]})" if self._seen[name] > 1 else name


def is_scope(name: str) -> bool:
    """Whether it names a file or a group that didn't load, rather than a test."""
    return name.endswith(("::", " > ", ".")) or ("::" not in name and name.endswith(".py"))


def pack(names: Iterable[str]) -> bytes:
    """Test names in the compact form that is stored."""
    return zlib.compress(msgspec.msgpack.encode(sorted(names)), 1)


def unpack(packed: bytes) -> set[str]:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=set[str]) if packed else set()
