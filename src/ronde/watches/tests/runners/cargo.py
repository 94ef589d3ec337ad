"""`cargo test`, whose only stable output is text."""

import re
from collections.abc import Sequence

from ronde.watches.tests.results import FailureDetail, Results
from ronde.watches.tests.runners.base import MOST_ARGUMENTS, Invocation, TestRunner

_BINARY = re.compile(r"^ +(?:Running .*?([\w-]+)-[0-9a-f]{16}\)|Doc-tests (\S+))$", re.M)
_VERDICT = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (\w*)", re.M)
_OUTPUT = re.compile(r"^---- (.+) stdout ----$", re.M)
_LINE_NUMBER = re.compile(r" \(line \d+\)")  # a doctest keeps its name when it moves


class Cargo(TestRunner):
    """Reads the verdicts that each test binary prints."""

    name = "cargo"
    calls = r"cargo(?: +\+\S+)? +test"
    default = "cargo test --workspace"

    def instrumented(self, run: Invocation) -> str:
        # Quiet output names no test, and cargo refuses an option that is given twice.
        plain = Cargo(re.sub(r" (-q|--quiet|--no-fail-fast)(?!\S)", "", self.command))
        selection = self._selection(run.only)
        # A selection holds no doctest, so rustdoc need not run. A user's command may name targets.
        targets = ["--tests"] if selection and self.command == self.default else []
        return plain._with_arguments(["--no-fail-fast", *targets], selection)

    def reproduction(self, tests: Sequence[str]) -> str:
        return self._with_arguments(last=self._selection(tests))

    def _selection(self, tests: Sequence[str]) -> list[str]:
        names = sorted({name.partition("::")[2] for name in tests})
        if not 0 < len(names) <= MOST_ARGUMENTS or any(" " in name for name in names):
            return []
        return [*([] if " -- " in self.command else ["--"]), "--exact", *names]

    def read(self, run: Invocation, output: str) -> Results:
        results = Results()
        parts = _BINARY.split(output)
        for binary, documented, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            _read_binary(results, f"{binary or documented}::", text)
        return results


def _read_binary(results: Results, scope: str, text: str) -> None:
    verdicts, _, failures = text.partition("\nfailures:\n")
    details, _, listing = failures.rpartition("\nfailures:\n")
    pieces = _OUTPUT.split(details)
    said = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    ended = "\ntest result: " in text
    # A test's own output can come between its name and its verdict, but not into this list.
    failed = set(re.findall(r"^    (\S.*)$", listing.partition("\ntest result: ")[0], re.M))
    for title, word in _VERDICT.findall(verdicts):
        name = scope + _LINE_NUMBER.sub("", title)
        if word == "FAILED":
            failed.add(title)
        elif word == "ignored":
            results.add_skip(name)
        elif word == "ok" or ended:
            results.add_pass(name)
    for title in failed:
        trace = said.get(title, "")
        message = re.sub(r"(?m)^(thread .* panicked at .*:|note: run with .*)$", "", trace)
        failure = FailureDetail.of(message.partition("stack backtrace:")[0].strip(), trace)
        results.add_failure(scope + _LINE_NUMBER.sub("", title), failure)
    if not ended and "process didn't exit successfully" in text:
        results.broken[scope] = FailureDetail.of(text[-2000:], text)
