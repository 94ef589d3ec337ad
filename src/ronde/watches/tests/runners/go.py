"""`go test -json`."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ronde.watches.tests.files import has, text_of
from ronde.watches.tests.results import FailureDetail, Results
from ronde.watches.tests.runners.base import MOST_ARGUMENTS, Invocation, TestRunner, files_of

_NOISE = re.compile(r"\s*(=== |--- |FAIL\b|exit status )")


class GoEvent(msgspec.Struct, rename="pascal"):
    """One line of `go test -json`."""

    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


class Go(TestRunner):
    """Reads the stream of events."""

    name = "go"
    calls = r"go +test"
    default = "go test ./..."

    def instrumented(self, run: Invocation) -> str:
        only = run.only if len(run.only) <= MOST_ARGUMENTS else ()
        command = self.command
        if folders := _folders(run.folder, only):  # each package is built and linked, -run or not
            command = re.sub(r"(?<= )\./\.\.\.(?!\S)", lambda _: shlex.join(folders), command)
        selection = ["-vet=off", *_selection(only)] if only else []
        return Go(command)._with_arguments(["-json", "-count=1", *selection])

    def reproduction(self, tests: Sequence[str]) -> str:
        return self._with_arguments(_selection(tests))

    def read(self, run: Invocation, output: str) -> Results:
        reader = _EventReader()
        decode = msgspec.json.Decoder(GoEvent).decode
        for line in output.split("\n"):
            try:
                event = decode(line)
            except msgspec.DecodeError:  # before Go 1.24, a build error is plain text
                reader.output[""].append(f"{line}\n")
            else:
                reader.add(event)
        return reader.results


class _EventReader:
    def __init__(self) -> None:
        self.results = Results()
        self.output: defaultdict[str, list[str]] = defaultdict(list)  # by test, package or build
        self._running: defaultdict[str, set[str]] = defaultdict(set)  # by package
        self._panicked: set[str] = set()

    def add(self, event: GoEvent) -> None:
        name = event.import_path or f"{event.package}::{event.test}"
        if event.output:
            self.output[name].append(event.output)
            if event.output.startswith("panic: "):
                self._panicked.add(event.package)
        elif event.action == "run":
            self._running[event.package].add(name)
        elif event.test and event.action in ("pass", "skip", "fail"):
            self._end_test(event, name)
        elif event.action == "fail":
            self._fail_package(event, name)

    def _end_test(self, event: GoEvent, name: str) -> None:
        self._running[event.package].discard(name)
        if event.action == "fail":
            self.results.add_failure(name, _failure(self.output[name]))
            return
        self.output.pop(name, None)
        if event.action == "pass":
            self.results.add_pass(name)
        else:
            self.results.add_skip(name)

    def _fail_package(self, event: GoEvent, scope: str) -> None:
        unfinished = self._running.pop(event.package, set())
        for test in unfinished:
            self.results.add_failure(test, _failure(self.output[test] + self.output[scope]))
        failed = [test for test in self.results.failed if test.startswith(scope)]
        if unfinished or not failed or event.package in self._panicked:
            last = self.output[failed[-1] if failed else event.failed_build]
            self.results.broken[scope] = _failure(last + self.output[scope])


def _folders(module: Path, tests: Sequence[str]) -> list[str]:
    """Those of the tests' packages. Empty if one of them is not in this module."""
    named = re.search(r'(?m)^module\s+"?([^\s"]+)', text_of(module / "go.mod"))
    if not named:
        return []
    folders = [f"./{package.removeprefix(named[1]).lstrip('/')}" for package in files_of(tests)]
    return folders if all(has(module / folder, "*_test.go") for folder in folders) else []


def _selection(tests: Sequence[str]) -> list[str]:
    parents = sorted({name.partition("::")[2].partition("/")[0] for name in tests})
    return ["-run", f"^({'|'.join(parents)})$"] if parents else []


def _failure(output: list[str]) -> FailureDetail:
    text = "".join(line for line in output if not _NOISE.match(line))
    return FailureDetail.of(text, text)
