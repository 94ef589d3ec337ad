"""Fetching a page as often as it takes to know whether it changed: once, if it didn't."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.errors import CannotSee
from ronde.net.http import Response
from ronde.text.layout import Layout
from ronde.text.threads import without_blocking
from ronde.watches import document
from ronde.watches.changes import Filters, checksum
from ronde.watches.context import Context
from ronde.watches.page import legacy, reader
from ronde.watches.page.fetcher import Fetcher
from ronde.watches.page.fingerprint import BodyFingerprint
from ronde.watches.page.memory import Conditions, Memory, Validators, conditions_of
from ronde.watches.page.weighing import Weighed, weigh
from ronde.watches.request import RateLimited, RequestOptions

_STOPS = (1, 2, 3, 5, 8, 12)  # it asks whether it knows enough after this many fetches
_TICK = 0.95  # seconds within which a clock on the page may not have moved
_RESUMABLE = 30.0


class Sample(Struct, frozen=True):
    """One fetch of the page."""

    response: Response
    seen: str  # the real text, before the ignore rules and redaction
    text: str  # as it would be stored
    layout: Layout  # likewise
    is_feed: bool


class PageComparison(Struct, frozen=True):
    """What the samples of one look say about the page."""

    weighed: Weighed
    seen: str
    is_feed: bool
    validators: Validators
    fetches: int
    is_shell: bool
    retry_after: float | None


class Unfinished(Exception):
    """More samples are needed. The next turn, a second from now, goes on from here."""


class _Series(Struct):
    """The texts sampled for one comparison, which may span turns."""

    filters: Filters
    since: float
    texts: list[str]
    layouts: list[Layout]
    paused_at: float = 0.0

    def add(self, sample: Sample) -> None:
        self.texts.append(sample.text)
        self.layouts.append(sample.layout)


class Sampler:
    """Fetches a page, and again until noise can be told from change."""

    def __init__(
        self, context: Context, options: RequestOptions, timeout: float, mutable: frozenset[str]
    ) -> None:
        """`mutable` are the kinds of noise that may be muted."""
        self._context = context
        self._mutable = mutable
        self._timeout = timeout
        self.fetcher = Fetcher(context, options)
        self._began = 0.0
        self._refusal: CannotSee | None = None  # a Retry-After in this look
        self._paused: _Series | None = None

    def begin(self) -> None:
        self._began = self._context.clock.monotonic()
        self._refusal = None

    @property
    def _spent(self) -> float:
        return self._context.clock.monotonic() - self._began

    @property
    def is_midway(self) -> bool:
        return self._paused is not None

    async def fetch(self, conditions: Conditions = ()) -> Response | None:
        """None if the server says that the page is the one that `conditions` describe."""
        if self._refusal:
            raise self._refusal
        timeout = max(self._timeout - self._spent, self._timeout / 2)
        return await self.fetcher.fetch(timeout, conditions)

    async def read(self, response: Response, memory: Memory, earlier: str = "") -> Sample:
        """With the filters of `memory`, and in the form that its text has."""
        filters = memory.filters
        secrets = self._context.secrets
        read = legacy.read if memory.is_legacy else reader.read

        def work() -> Sample:
            page = read(response, filters.selector)
            # Filters from 0.1.0 hide a secret as the text before it did.
            stored = memory.text.text if memory.text and not filters.salt else ""
            text = filters.kept(page.text, earlier or stored, secrets)
            unmatched = replace(filters, match="")
            layout = page.layout.map(lambda part: unmatched.kept(part, "", secrets))
            return Sample(response, filters.matching(page.text), text, layout, page.is_feed)

        return await without_blocking(reader.effort(response), work)

    async def compare(
        self, memory: Memory, response: Response, *, at_least: int = 1
    ) -> PageComparison:
        """Compare with `memory`, or take a first sight if it has no text. Raises Unfinished."""
        series = self._resume(memory.filters)
        first = await self.read(response, memory)
        baseline = (
            memory.text.text if memory.text else ""
        )  # only now: parsing takes the most memory
        texts = series.texts
        series.add(first)
        # A page that goes back to what it said before may be flapping between replicas.
        flapping = checksum(first.text) == memory.previous
        last = first
        failure: CannotSee | None = None
        while True:
            final = failure is not None or self._is_spent(texts)
            if final or len(texts) in _STOPS or last is first:
                weighed = await self._weigh(memory, baseline, series, first, final)
                self._pause_if_unconfirmed(series, weighed, final, failure)
                enough = len(texts) >= at_least and not (flapping and weighed.changed)
                if final or (weighed.sure and enough):
                    break
            try:
                last = await self._again(last, memory)
            except CannotSee as caught:
                failure = caught
                unconfirmed = weighed.changed and len(texts) == 1
                if unconfirmed and not isinstance(failure, RateLimited):
                    self._pause(series)
                    raise
            else:
                series.add(last)
        whole_and_new = not memory.text and not memory.filters.selector
        return PageComparison(
            weighed,
            last.seen,
            first.is_feed,
            self._validators(memory, weighed, first, last, series),
            len(texts),
            whole_and_new
            and not memory.filters.match
            and document.needs_javascript(first.response, first.seen),
            failure.retry_after if failure else None,
        )

    async def _weigh(
        self, memory: Memory, baseline: str, series: _Series, first: Sample, final: bool
    ) -> Weighed:
        work = partial(
            weigh,
            memory,
            baseline,
            series.texts,
            series.layouts,
            address=first.response.url,
            is_feed=first.is_feed,
            mutable=self._mutable,
            now=self._context.clock.now(),
            final=final,
        )
        return await without_blocking(len(baseline) + sum(map(len, set(series.texts))), work)

    def _is_spent(self, texts: list[str]) -> bool:
        return len(texts) >= _STOPS[-1] or self._spent > self._timeout / 3

    def _pause_if_unconfirmed(
        self, series: _Series, weighed: Weighed, final: bool, failure: CannotSee | None
    ) -> None:
        """Raises Unfinished if only a later sample can confirm the verdict."""
        if isinstance(failure, RateLimited):
            return  # a second fetch may never be allowed, so one has to do
        elapsed = self._context.clock.monotonic() - series.since
        too_soon = weighed.verdict.may_tick and elapsed < _TICK
        seen_once = final and weighed.changed and len(series.texts) == 1
        if too_soon or seen_once:
            self._pause(series)
            raise Unfinished

    def _pause(self, series: _Series) -> None:
        series.paused_at = self._context.clock.monotonic()
        self._paused = series

    def _resume(self, filters: Filters) -> _Series:
        now = self._context.clock.monotonic()
        series = self._paused
        self._paused = None
        if series and series.filters == filters and now - series.paused_at < _RESUMABLE:
            return series
        return _Series(filters, now, [], [])

    def _validators(
        self, memory: Memory, weighed: Weighed, first: Sample, last: Sample, series: _Series
    ) -> Validators:
        texts = series.texts
        if len(set(series.layouts)) == 2:  # not a token in a link, but an edit among the fetches
            return Validators()
        if len(set(texts)) == 1:
            return self._steady_validators(first, last, memory.filters.selector)
        if _vouches_for_both(weighed, memory, len(texts)):
            bodies = (first.response.body, last.response.body)
            fingerprint = BodyFingerprint.between(*bodies, visible=True)
            if fingerprint.all_move(*bodies):
                return Validators(fingerprint)
        return Validators()

    async def _again(self, last: Sample, memory: Memory) -> Sample:
        response = await self.fetch(conditions_of(last.response))
        if response is None or response.body == last.response.body:
            return replace(last)
        return await self.read(response, memory, last.text)

    def _steady_validators(self, first: Sample, last: Sample, selector: str) -> Validators:
        one = first.response
        other = last.response
        # An attribute selector may depend on any token.
        porous = first.seen == last.seen and document.is_html(one) and "[" not in selector
        fingerprint = BodyFingerprint.between(one.body if porous else other.body, other.body)
        if not fingerprint.fits(one.body, selector) or not fingerprint.fits(other.body, selector):
            return Validators()
        return Validators(fingerprint, conditions_of(other), self._context.clock.now())

    async def is_unchanged(
        self, response: Response, fingerprint: BodyFingerprint, selector: str
    ) -> bool:
        """Whether the answer holds no news, judging by its bytes alone."""
        if not fingerprint.visible or not fingerprint.holes(response.body):
            return fingerprint.fits(response.body, selector)
        try:
            again = await self.fetch()
        except CannotSee as failure:
            if failure.retry_after:
                self._refusal = failure
            return False  # the comparison that follows reads the one answer that there is
        return bool(again and fingerprint.all_move(response.body, again.body))


def _vouches_for_both(weighed: Weighed, memory: Memory, fetches: int) -> bool:
    """Whether all that the first and last answers share is known to be in the baseline."""
    verdict = weighed.verdict
    if verdict.noise.pairs or verdict.noise.rotates or verdict.in_flight:
        return False
    return fetches == 2 or memory.text is None or (verdict.changed and verdict.settled)
