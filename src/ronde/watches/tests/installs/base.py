"""What every kind of set-up does."""

import os
from pathlib import Path

from ronde.model.errors import CannotSee
from ronde.watches.tests.clone import Clone
from ronde.watches.tests.installs.spare import Spare
from ronde.watches.tests.results import FailureDetail
from ronde.watches.tests.runners.base import TestRunner
from ronde.watches.tests.shell import Shell
from ronde.watches.tests.source import Source


class Setup:
    """Gets each checkout ready for its tests, for the length of one look."""

    def __init__(self, shell: Shell, source: Source, clone: Clone, own_setup: str) -> None:
        self._shell = shell
        self._source = source
        self._clone = clone
        self._own_setup = own_setup  # the value of --setup, which runs after `install`
        self._work = clone.root.parent
        self.spare = Spare(self._work)
        self.note = ""  # what the user should know of the last install
        # Identifies the last install's inputs, if it had to make do without a download.
        self.borrowed = ""

    async def install(self, runner: TestRunner) -> FailureDetail | None:
        """Called after each checkout. Returns why it failed. Raises CannotSee with no network."""
        raise NotImplementedError

    async def reuse(self, runner: TestRunner) -> FailureDetail | None:
        """Like `install`, but makes do with the install that is in place."""
        raise NotImplementedError

    async def is_current(self, runner: TestRunner) -> bool:
        """Whether the install that is in place is the one that these files ask for."""
        raise NotImplementedError

    def variables(self) -> dict[str, str]:
        """Those with which the tests and --setup find what was installed."""
        return {}

    def forget_unlocked(self) -> None:
        """The next install takes the newest versions, where no lock file decides them."""

    def reproduction(self, command: str, setup: str) -> list[str]:
        """The steps that run `command` in the user's checkout."""
        return [step for step in (setup, command) if step]

    def _search_path(self, variable: str, *first: Path) -> str:
        rest = filter(None, self._shell.env.get(variable, "").split(os.pathsep))
        return os.pathsep.join(dict.fromkeys([*map(str, first), *rest]))


def missing_tool(name: str) -> CannotSee:
    return CannotSee(
        f"the project is installed with {name}, which is not on PATH",
        remedy=f"Install {name}, or give a --setup that installs the project another way.",
    )
