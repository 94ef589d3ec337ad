"""What a deploy reads besides its own address: other routes, metrics and the log."""

import asyncio
from collections.abc import Sequence
from functools import partial
from statistics import median
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace

from ronde.model.conditions import Track
from ronde.model.errors import CannotSee
from ronde.model.reading import Reading
from ronde.net.message import Response
from ronde.text.clean import clean, one_line, tail
from ronde.text.threads import without_blocking
from ronde.watches.conditions.subjects import Subjects
from ronde.watches.context import Context
from ronde.watches.deploy.conditions import Condition, Result, evaluate, key_of, unreadable
from ronde.watches.deploy.log_record import LogReading
from ronde.watches.deploy.options import DeployOptions
from ronde.watches.diagnosis.collect import collect
from ronde.watches.diagnosis.errors import ErrorKinds
from ronde.watches.diagnosis.notices import errors_since
from ronde.watches.diagnosis.reader import unfinished_lines
from ronde.watches.request import ConnectionOptions, RateLimited
from ronde.watches.site.options import SiteOptions
from ronde.watches.site.probe import Prober

_BACKLOG = 5  # lines, after which a follower's pause is taken for the end of its backlog


def url_of(address: str, context: Context, options: DeployOptions) -> str:
    """A path is on the loop's own host. Raises CannotSee."""
    return urljoin(context.expand(options.spec.target), context.expand(address))


def prober_of(address: str, context: Context, options: DeployOptions, timeout: float) -> Prober:
    """A plain GET. Only the loop's own origin is sent its headers and its client certificate."""
    url = url_of(address, context, options)
    is_own = urlsplit(url)[:2] == urlsplit(url_of("/", context, options))[:2]
    shared = {option.name for option in ConnectionOptions.declared()} if is_own else {"ca-file"}
    given = {name: value for name, value in options.spec.options.items() if name in shared}
    return Prober(context, SiteOptions(replace(options.spec, target=url, options=given)), timeout)


class ConditionReader:
    """Holds the user's conditions against a look's answers, and the page of `--metrics`."""

    def __init__(self, context: Context, options: DeployOptions, timeout: float) -> None:
        self._context = context
        self._options = options
        self._timeout = timeout

    async def read(
        self, responses: Sequence[Response], known: dict[str, Condition]
    ) -> dict[str, Result]:
        """`responses` are the healthy ones. Raises CannotSee."""
        context = self._context
        options = self._options
        if not responses or not options.requirements:
            return {}
        answers = _subjects_of(responses)
        page, trouble = await self._metrics()
        results = {}
        for requirement in options.requirements:
            key = key_of(requirement)
            on_page = options.metrics and requirement.subject.source in ("metric", "value")
            if on_page and trouble:
                results[key] = unreadable(requirement, trouble, context.redact)
                continue
            readings = page if on_page else answers
            track = known[key].track if key in known else Track()
            now = context.clock.now()
            work = partial(
                evaluate, requirement, readings, track, now, context.expand, context.redact
            )
            results[key] = await without_blocking(sum(len(each.text) for each in readings), work)
        return results

    async def _metrics(self) -> tuple[list[Subjects], str]:
        """Its page, or why there is none."""
        if not (address := self._options.metrics):
            return [], ""
        try:
            probe = await prober_of(address, self._context, self._options, self._timeout).probe()
        except RateLimited:
            return [], "--metrics gave 429 Too Many Requests"
        if probe.ok and probe.response:
            return _subjects_of([probe.response]), ""
        return [], f"--metrics gave {probe.words}"


def _subjects_of(responses: Sequence[Response]) -> list[Subjects]:
    """One slow answer is no breach, so each gets the look's median latency."""
    latency = median(response.elapsed for response in responses)
    return [
        Subjects(Reading(text=each.text, status=each.status, latency=latency, headers=each.headers))
        for each in responses
    ]


class LogReader:
    """Runs the log command, and gives the errors that its last run didn't show."""

    def __init__(self, context: Context, command: str) -> None:
        self._context = context
        self._command = command
        self._last: str | None = None

    async def read(self) -> LogReading:
        context = self._context
        context.hide_credentials()
        try:
            log = await collect(self._command, context, lambda text: text.count("\n") >= _BACKLOG)
        except CannotSee as failure:
            return LogReading(trouble=one_line(context.redact(str(failure))))
        if log.has_failed:
            said = one_line(tail(context.redact(log.err), 1))
            return LogReading(trouble=f"exit {log.code}, {said}".rstrip(", "))
        return await asyncio.to_thread(self._news, log.text)

    def _news(self, text: str) -> LogReading:
        text = clean(text)
        if held := unfinished_lines(text + "\n"):  # the next run shows that trace whole
            text = "\n".join(text.split("\n")[:-held])
        errors = ErrorKinds(errors_since(self._last or "", text)).by_fingerprint()
        reading = LogReading(errors, is_first=self._last is None)
        self._last = text
        return reading
