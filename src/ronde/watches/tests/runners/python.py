"""pytest and unittest. Probes give the results, so a wrapper such as `make test` gets them too."""

from collections.abc import Sequence

from ronde.watches.tests.results import Results
from ronde.watches.tests.runners.base import Run, Runner
from ronde.watches.tests.runners.records import read_records


class Python(Runner):
    """Any command in a Python project."""

    def read(self, run: Run, output: str) -> Results:
        return read_records(run.report, output)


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
