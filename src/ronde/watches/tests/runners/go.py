"""`go test -json`."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from ronde.watches.tests.results import Failure, Results
from ronde.watches.tests.runners.base import MOST_ARGUMENTS, Run, Runner

_NOISE = re.compile(r"\s*(=== |--- |FAIL\b|exit status )")


class Line(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


class Go(Runner):
    name = "go"
    calls = r"go +test"
    default = "go test ./..."

    def instrumented(self, run: Run) -> str:
        only = run.only if len(run.only) <= MOST_ARGUMENTS else ()
        return self._with(["-json", "-count=1", *_selection(only)])

    def reproduction(self, tests: Sequence[str]) -> str:
        return self._with(_selection(tests))

    def read(self, run: Run, output: str) -> Results:
        results = Results()
        said: defaultdict[str, list[str]] = defaultdict(list)
        running: defaultdict[str, set[str]] = defaultdict(set)
        panicked = set()
        decode = msgspec.json.Decoder(Line).decode
        for text in output.split("\n"):
            try:
                line = decode(text)
            except msgspec.DecodeError:  # before Go 1.24, a build error is plain text
                said[""].append(f"{text}\n")
                continue
            name = line.import_path or f"{line.package}::{line.test}"
            if line.output:
                said[name].append(line.output)
                if line.output.startswith("panic: "):
                    panicked.add(line.package)
            elif line.action == "run":
                running[line.package].add(name)
            elif line.test and line.action in ("pass", "skip", "fail"):
                running[line.package].discard(name)
                if line.action == "fail":
                    results.add_failure(name, _failure(said[name]))
                else:
                    (results.add_pass if line.action == "pass" else results.add_skip)(name)
                    said.pop(name, None)
            elif line.action == "fail":
                unfinished = running.pop(line.package, set())
                for test in unfinished:
                    results.add_failure(test, _failure(said[test] + said[name]))
                own = [test for test in results.failed if test.startswith(name)]
                if unfinished or not own or line.package in panicked:
                    last = said[own[-1]] if own else said[line.failed_build]
                    results.broken[name] = _failure(last + said[name])
        return results


def _selection(tests: Sequence[str]) -> list[str]:
    parents = sorted({name.partition("::")[2].partition("/")[0] for name in tests})
    return ["-run", f"^({'|'.join(parents)})$"] if parents else []


def _failure(output: list[str]) -> Failure:
    text = "".join(line for line in output if not _NOISE.match(line))
    return Failure.of(text, text)
