"""`node --test`, Jest, Vitest, mocha and AVA."""

import json
import os
import re
import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ronde.text.clean import clean
from ronde.watches.tests.results import EVERYTHING, FailureDetail, Numbering, Results
from ronde.watches.tests.runners.base import (
    MOST_ARGUMENTS,
    PROBES,
    Invocation,
    TestRunner,
    files_of,
    selected_files,
)
from ronde.watches.tests.runners.records import read_records
from ronde.watches.tests.runners.tap import read_tap

_TAP = re.compile(r"(?m)^(ok|not ok) (\d+) - (.*?)( # (?:SKIP|TODO))?$((?:\n  .*|\n(?=\n  ))*)")


class Node(TestRunner):
    """node's own runner, with ronde's reporter."""

    name = "node"
    calls = r"(?:node|tsx) (?:[^;&|]* )?--test"
    default = "node --test"

    def instrumented(self, run: Invocation) -> str:
        plain = Node(re.sub(r" --test-reporter(-destination)?[= ]\S+", "", self.command))
        reporter = (PROBES / "reporter.mjs").as_uri()
        options = [f"--test-reporter={reporter}", f"--test-reporter-destination={run.report}"]
        return plain._with_arguments(options, selected_files(run))

    def read(self, run: Invocation, output: str) -> Results:
        return read_records(run.report, output)

    def reproduction(self, tests: Sequence[str]) -> str:
        return self._with_arguments(last=files_of(tests))


class JestTest(msgspec.Struct, rename="camel"):
    """One test in Jest's JSON report."""

    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class JestFile(msgspec.Struct, rename="camel"):
    """One test file in Jest's JSON report."""

    name: str
    status: str
    message: str = ""
    assertion_results: list[JestTest] = []


class JestReport(msgspec.Struct, rename="camel"):
    """What `jest --json` writes."""

    test_results: list[JestFile]


class Jest(TestRunner):
    """Reads Jest's JSON report."""

    name = "jest"
    calls = r"jest(?:\.js)?"
    default = "jest"

    def instrumented(self, run: Invocation) -> str:
        plain = Jest(re.sub(r" --(bail([= ]\d+)?|watch|watchAll|ci|json)(?!\S)", "", self.command))
        # Jest takes the words after a list option for more of that list; this one ends it.
        last = ["--bail=0", *selected_files(run)]
        return plain._with_arguments(["--ci", "--json", f"--outputFile={run.report}"], last)

    def read(self, run: Invocation, output: str) -> Results:
        return self.read_reports([run.report] if run.report.exists() else [], run.folder)

    @staticmethod
    def read_reports(reports: Sequence[Path], folder: Path) -> Results:
        results = Results(complete=bool(reports))
        numbering = Numbering()
        decoded = (msgspec.json.decode(one.read_bytes(), type=JestReport) for one in reports)
        for file in (file for report in decoded for file in report.test_results):
            scope = f"{os.path.relpath(file.name, folder)}::"
            for test in file.assertion_results:
                titles = filter(None, [*test.ancestor_titles, test.title])
                name = numbering.next(scope + " > ".join(titles))
                if test.status == "failed":
                    results.add_failure(name, _failure("\n".join(test.failure_messages or ())))
                elif test.status == "passed":
                    results.add_pass(name)
                elif file.status != "failed" or not file.message:  # a failed hook skips tests
                    results.add_skip(name)
            statuses = {test.status for test in file.assertion_results}
            if file.status == "failed" and "failed" not in statuses:
                results.broken[scope] = _failure(file.message or "A hook of the file failed.")
        return results

    def reproduction(self, tests: Sequence[str]) -> str:
        return _through_npx(self._with_arguments(last=files_of(tests)), self.name)


class Vitest(Jest):
    """Reads Vitest's JSON report, which has the form of Jest's."""

    name = "vitest"
    calls = r"vitest(?: +run)?"
    default = "vitest run"

    def instrumented(self, run: Invocation) -> str:
        once = [] if re.search(r"(?: |--)run\b", self.command.partition("vitest")[2]) else ["--run"]
        options = [*once, "--reporter=json", f"--outputFile.json={run.report}"]
        return self._with_arguments(
            options, [file.removeprefix("./") for file in selected_files(run)]
        )


class Mocha(TestRunner):
    """mocha, with ronde's reporter."""

    name = "mocha"
    calls = r"_?mocha(?:\.js)?"
    default = "mocha"

    def instrumented(self, run: Invocation) -> str:
        call = self.called_by(self.command)
        end = call.end() if call else 0  # a wrapper such as nyc has a --reporter of its own
        rest = re.sub(
            r" (?:--reporter|-R)[= ]\S+| (?:--bail|-b|--watch|--parallel)(?!\S)",
            "",
            self.command[end:],
        )
        options = ["--reporter", str(PROBES / "mocha.cjs")]
        return Mocha(self.command[:end] + rest)._with_arguments(options)

    def read(self, run: Invocation, output: str) -> Results:
        return read_records(run.report, output)

    def reproduction(self, tests: Sequence[str]) -> str:
        titles = [re.sub(r" \(\d+\)$", "", name.partition("::")[2]) for name in tests]
        pattern = "|".join(re.escape(title.replace(" > ", " ")) for title in titles)
        command = self._with_arguments(
            last=["--grep", pattern.replace("\\ ", " ")] if tests else []
        )
        return _through_npx(command, self.name)


class Wrapped(TestRunner):
    """Any other command in a node project: it may start Jest, Vitest or mocha, or print TAP."""

    def prepare(self, run: Invocation) -> str:
        for old in self._reports(run):
            old.unlink()
        probe = shlex.quote(
            f" --require {json.dumps(str(PROBES / 'wrapped.cjs'), ensure_ascii=False)}"
        )
        variables = f'NODE_OPTIONS="$NODE_OPTIONS"{probe} RONDE_WRAPPED="$RONDE_REPORT"'
        return f"export {variables}; {super().prepare(run)}"

    def read(self, run: Invocation, output: str) -> Results:
        if reports := self._reports(run):
            return Jest.read_reports(reports, run.folder)
        return read_records(run.report, output) if run.report.exists() else read_tap(output)

    def _reports(self, run: Invocation) -> list[Path]:
        return sorted(run.report.parent.glob(f"{run.report.name}.*.json"))


class Ava(TestRunner):
    """Reads AVA's TAP. A name starts with the file's, if the project has several."""

    name = "AVA"
    calls = r"ava"
    default = "ava"

    def instrumented(self, run: Invocation) -> str:
        plain = Ava(re.sub(r" (--tap|-t|--fail-fast|--watch|--verbose)(?!\S)", "", self.command))
        return plain._with_arguments(["--tap", "--no-fail-fast", *_matching(run.only)])

    def read(self, run: Invocation, output: str) -> Results:
        results = Results(complete=bool(re.search(r"(?m)^1\.\.\d+$", output)))
        number = 1
        for verdict, at, title, directive, details in _TAP.findall(output):
            if int(at) != number:  # a test printed it
                continue
            number += 1
            failure = FailureDetail.of(textwrap.dedent(details).strip("-.\n") or title, details)
            if directive:
                results.add_skip(title)
            elif verdict == "ok":
                results.add_pass(title)
            elif hook := re.fullmatch(r"(.* › )?(?:before|after)(?:\.always)? hook", title):
                results.broken[hook[1] or EVERYTHING] = failure
            elif "name: AssertionError" in details:
                results.add_failure(re.sub(r"\w+Each(\.always)? hook for ", "", title), failure)
            elif not title.startswith(("No tests found", "Couldn't find any", "Couldn’t find any")):
                results.broken.setdefault(EVERYTHING, failure)
        return results

    def reproduction(self, tests: Sequence[str]) -> str:
        return _through_npx(self._with_arguments(_matching(tests)), self.default)


def _matching(tests: Sequence[str]) -> list[str]:
    titles = sorted({name.rpartition(" › ")[2] for name in tests})
    return [f"--match=*{title}" for title in titles] if len(titles) <= MOST_ARGUMENTS else []


def _through_npx(command: str, program: str) -> str:
    return f"npx {command}" if command.startswith(program) else command


def _failure(text: str) -> FailureDetail:
    text = clean(text)
    gist = text.partition("\n    Details:\n")[2] or text  # after Jest's general advice
    return FailureDetail.of(re.split(r"\n +at ", gist)[0], text)
