"""Running the branch's own code: at low priority, in time, and without the user's credentials."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ronde import process
from ronde.model.errors import CannotSee
from ronde.model.times import exact
from ronde.process.git import outside_any_repository
from ronde.text.clean import clean
from ronde.text.redaction import Redactor, looks_like_credential
from ronde.watches.context import Context
from ronde.watches.tests.options import PassedVariable

_OUTPUT_BYTES = 200_000_000
# They describe a test run or a shell that ronde itself was started from.
_INHERITED = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER\w*)|NODE_TEST_CONTEXT|RONDE_(REPORT|ONLY|IN_TOX)"
    r"|RONDE_WRAPPED|(OLD)?PWD|GIT_CONFIG_(COUNT|PARAMETERS|VALUE_\d+)|PYTHONPYCACHEPREFIX"
)
_NO_NETWORK = re.compile(
    r"could not resolve host|\bE(NOTFOUND|AI_AGAIN|NETUNREACH)\b|temporary failure in name res"
    r"|dial tcp[: ]|(NewConnection|Proxy|ConnectTimeout|NameResolution)Error\(|spurious network"
    r"|could not transfer artifact|could not (GET|HEAD) '|dns error|error sending request"
    r"|attempts to connect to|\[ConnectError\]|request to \S+ failed|ERR_PNPM_META_FETCH_FAIL"
    r"|trouble with your network|network connectivity was disabled|cache mode is 'only-if-cached'"
    # The registry itself is down, or busy.
    r"|\b(429 Too Many|500 Internal Server|502 Bad Gateway|503 Service Un|504 Gateway Time)"
    r"|(too many |HTTP error |ERR_PNPM_FETCH_|code E)(5\d\d|429)\b|HTTP status server error"
    r"|\b(5\d\d Server|429 Client) Error|ReadTimeoutError[:(]",
    re.I,
)


class TimedOut(CannotSee):
    """A set-up or a test run took longer than --timeout."""

    def __init__(self, what: str, limit: float, output: str) -> None:
        super().__init__(
            f"timeout: {what} was stopped after {exact(limit)}",
            remedy="Raise --timeout if that is usual; if not, a test may hang.",
        )
        self.output = output


class Shell:
    """Runs commands in the project's folder in the clone."""

    def __init__(
        self, context: Context, folder: Path, passed: Sequence[PassedVariable], timeout: float
    ) -> None:
        context.hide_credentials()
        self.folder = folder
        self.timeout = timeout
        self.passed = [variable.name for variable in passed]
        self.env = {
            name: value
            for name, value in outside_any_repository(context.env).items()
            if not looks_like_credential(name, value) and not _INHERITED.fullmatch(name)
        }
        self.passed_secrets = Redactor()  # those that the branch's code can see
        for variable in passed:
            self.env[variable.name] = _value_of(variable, context)
            self.passed_secrets.add_environment({variable.name: self.env[variable.name]})

    async def run(
        self,
        command: str | Sequence[str],
        what: str,
        *,
        env: Mapping[str, str] | None = None,
        folder: Path | None = None,
        timeout: float | None = None,
    ) -> tuple[int, str]:
        """The exit code, and all the output. Raises TimedOut."""
        done = await process.run(
            command,
            folder=folder or self.folder,
            env={**self.env, **(env or {})},
            timeout=timeout or self.timeout,
            merge_stderr=True,
            low_priority=True,
            limit=_OUTPUT_BYTES,
        )
        output = clean(done.stdout) if "\x1b" in done.stdout else done.stdout
        if done.timed_out:
            raise TimedOut(what, timeout or self.timeout, output)
        if done.overflowed:
            raise CannotSee(
                f"{what} printed more than the limit of {_OUTPUT_BYTES // 10**6} MB",
                remedy="Make it quieter with --run.",
            )
        return done.code, output


def _value_of(variable: PassedVariable, context: Context) -> str:
    if variable.value is not None:
        return context.expand(variable.value)
    if variable.name not in context.env:
        raise CannotSee(
            f"the variable {variable.name} is not set",
            remedy=f"Export {variable.name}, then start the loop again.",
        )
    return context.env[variable.name]


def download_failed(output: str) -> bool:
    return bool(_NO_NETWORK.search(output[-20_000:]))


def no_network() -> CannotSee:
    """The error for a failed download, which is no commit's fault."""
    return CannotSee(
        "the project's dependencies could not be downloaded",
        remedy="Check the network, and that --env names any token that the registry needs.",
    )
