"""pytest and unittest. Probes give the results, so a wrapper such as `make test` gets them too."""

import re
from collections.abc import Sequence

from ronde.watches.tests.results import Results
from ronde.watches.tests.runners.base import Run, Runner
from ronde.watches.tests.runners.records import read_records

_TALLY = re.compile(r"\d+ (passed|failed)\b.* in [\d.]+s|^Ran [1-9]\d* tests? in ", re.M)


class Python(Runner):
    """Any command in a Python project."""

    def read(self, run: Run, output: str) -> Results:
        return read_records(run.report, output)

    def goes_by_exit_code(self, output: str) -> bool:
        """The probes don't reach tests in a container, or under a tool that clears variables."""
        return not self.name or bool(_TALLY.search(output[-5000:]))


class Pytest(Python):
    name = "pytest"
    calls = r"pytest|py\.test"
    default = "pytest"

    def reproduction(self, tests: Sequence[str]) -> str:
        return self._with(last=tests)


class Unittest(Python):
    name = "unittest"
    calls = r"-m +unittest"

    def reproduction(self, tests: Sequence[str]) -> str:
        if "discover" not in self.command:
            return self._with(last=tests)
        return self._with(last=[word for name in tests for word in ("-k", name)])
