"""`page`: what a reader sees at a URL."""

import zlib
from functools import cached_property, partial
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.errors import CannotSee
from ronde.model.events import Finding, Section
from ronde.model.judgement import Judgement, Pace
from ronde.model.options import Kind
from ronde.model.reading import LazyText, Reading
from ronde.model.spec import Spec
from ronde.model.times import HOUR
from ronde.net.address import check_url
from ronde.net.http import Response
from ronde.text import feeds
from ronde.text.clean import clean
from ronde.text.extract import NothingSelected
from ronde.text.layout import Layout
from ronde.text.pdf import NoPdfReader
from ronde.text.threads import without_blocking
from ronde.watches.base import Watch, digest
from ronde.watches.changes import Filters, Packed, gist, head
from ronde.watches.page import notices, reader
from ronde.watches.page.fetcher import NotThere, refresh_address
from ronde.watches.page.memory import Memory, Validators, pack_layout
from ronde.watches.page.options import PageOptions
from ronde.watches.page.sampler import PageComparison, Sampler, Unfinished
from ronde.watches.page.startup import startup_limit
from ronde.watches.page.weighing import Weighed

_CONFIRMING = Pace(1.1, "confirming a difference")
_MOSTLY = 0.5


class Look(Struct, frozen=True):
    """A look's whole result: it compares as it fetches, which leaves `judge` little to do."""

    memory: Memory
    findings: tuple[Finding, ...] = ()
    text: str = ""  # the real one; empty if the page wasn't read
    left_out: tuple[Section, ...] = ()
    unsettled: bool = False
    hold: Pace | None = None
    changed: bool | None = False
    reading: Reading | None = None
    absence: str = ""  # what was found missing, until the next look confirms it


class PageWatch(Watch[Memory, Look]):
    """Tells when what a reader sees at a URL changes, leaving out what moves by itself."""

    kind = Kind(
        name="page",
        about="Speaks when a page's visible text, links or buttons differ, or its JSON, XML, feed "
        "items or PDF text. A difference is confirmed by fetching again. What differs between "
        "back-to-back fetches is masked; a time stamp, counter, menu or cookie banner that changes "
        "alone is told, and then muted. An error page never becomes the baseline.",
        target="URL",
        options=PageOptions.declared(),
        examples=(
            "1h page https://shop.example/pricing --select '#plans'",
            "page https://api.example/release --select '$.version' --until change",
            "1d page https://shop.example/terms --ignore 'Visitors: \\d+'",
            "1h page https://shop.example/kettle --select .price --below 40",
        ),
        applies_timeout=True,
        uses_http=True,
    )
    memory_type = Memory
    # Fresher than the stored validators, which aren't worth a write each time the bytes differ.
    _recognised: tuple[Memory, Validators] | None = None
    _has_begun = False
    _looked = False
    _looked_twice = False
    _just_missed = False  # the last look was the first to find it missing
    _measured: int | None = None  # the checksum of the last body that conditions judged

    @classmethod
    def prepare(cls, spec: Spec) -> Spec:
        check_url(super().prepare(spec).target)
        PageOptions(spec).check()
        return spec

    @classmethod
    def default_name(cls, spec: Spec) -> str:
        last = urlsplit(spec.target).path.rstrip("/").rpartition("/")[2]
        is_a_word = len(last) <= 20 and not any(letter.isdigit() for letter in last[3:])
        return super().default_name(spec) + (f"/{last}" if last and is_a_word else "")

    @cached_property
    def options(self) -> PageOptions:
        return PageOptions(self.spec)

    @cached_property
    def _filters(self) -> Filters:
        return self.options.filters

    @cached_property
    def _request(self) -> str:
        verb = self.options.verb
        body = self.options.body or ""
        return digest(verb, body) if verb != "GET" or body else ""

    @cached_property
    def _sought(self) -> str:
        return digest(self._request, self._filters.selector)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.context, self.options, self.timeout, self.options.mutable)

    def _has_same_filters(self, memory: Memory) -> bool:
        return memory.filters == self._filters

    async def look(self, memory: Memory) -> Look:
        if memory.request != self._request:
            memory = Memory(request=self._request)  # another question's answer is no change
        if self._has_begun or memory.text:
            return await self._look(memory)
        self._has_begun = True
        async with startup_limit(self.context.http):
            return await self._look(memory)

    def judge(self, memory: Memory, reading: Look, now: float) -> Judgement[Memory]:
        look = reading
        shown = self.context.redact(look.text) if look.text else ""
        shown = head(shown, 40) if self.context.mode == "check" else head(shown, 5, 100)
        for part in look.left_out:
            shown += f"\n{part.heading}, as it moves by itself:\n{part.text}"
        return Judgement(
            memory=look.memory,
            summary=look.absence or look.memory.summary,
            detail=shown,
            findings=look.findings,
            text=look.text,
            reading=look.reading,
            problems=() if look.reading else None,
            pending=bool(look.absence),
            longest_wait=_CONFIRMING if look.unsettled else None,
            unsettled=look.unsettled,
            shortest_wait=look.hold,
        )

    async def _look(self, memory: Memory) -> Look:
        self._sampler.begin()
        self._sampler.fetcher.follows_refresh = not (memory.is_legacy and self.options.compares)
        was_blip = self._just_missed
        self._just_missed = False
        try:
            look = await (self._compare(memory) if self.options.compares else self._measure(memory))
        except Unfinished:
            return Look(memory, unsettled=True)
        except (NotThere, NothingSelected) as failure:
            return self._missing(memory, failure)
        self._looked = True
        if not memory.missing:
            return look
        findings = look.findings
        is_back = memory.text is not None
        is_told = is_back and (was_blip or bool(findings))
        if memory.missing == self._sought and not is_told:
            arrival = notices.arrival(self.name, self.context.redact(look.text), is_back=is_back)
            findings = (self._linked(arrival), *findings)
        return replace(look, memory=replace(look.memory, missing=""), findings=findings)

    def _missing(self, memory: Memory, failure: CannotSee) -> Look:
        """Remember that it isn't there, so that its arrival is news. The next look is blind."""
        if memory.text is None:
            failure.transient = True  # it may be what `ronde wait` waits for
        elif isinstance(failure, NotThere) or not self._has_same_filters(memory):
            raise failure  # an outage, or a slip in an edit: neither is the page's own change
        if memory.missing == self._sought or self.context.mode == "check":
            raise failure
        self._just_missed = True
        return Look(replace(memory, missing=self._sought), unsettled=True, absence=str(failure))

    async def _measure(self, memory: Memory) -> Look:
        """For conditions, which judge the real text of a single fetch."""
        response = await self._sampler.fetch()
        assert response is not None
        checksum = zlib.crc32(response.body)
        if checksum == self._measured and not self.needs_whole_reading:
            return Look(memory, reading=self._reading(response, None, changed=None))
        text = await without_blocking(reader.effort(response), partial(self._real_text, response))
        self._measured = checksum
        memory = replace(memory, summary=gist(text if "\n" in text else self.context.redact(text)))
        return Look(memory, text=text, reading=self._reading(response, text, changed=None))

    def _real_text(self, response: Response) -> str:
        text = reader.read(response, self._filters.selector).text
        self._filters.learn_secrets(text, self.context.secrets)
        return self._filters.matching(text)

    def _reading(self, response: Response, text: LazyText | None, changed: bool | None) -> Reading:
        """With no `text`, it is the same as at the last look."""
        needs_body = text is not None and self.options.require
        return Reading(
            text=text or "",
            body=(lambda: clean(reader.source_of(response))) if needs_body else None,
            status=response.status,
            latency=response.elapsed,
            headers=response.headers,
            same=text is None,
            changed=changed,
        )

    def _known_validators(self, memory: Memory) -> Validators:
        """Empty if the page has to be read, whatever its bytes."""
        if not self._has_same_filters(memory) or memory.is_legacy or memory.missing:
            return Validators()
        if self._sampler.is_midway or self.needs_whole_reading:
            return Validators()
        if not self._looked and (self.common.until_match or self.context.mode != "once"):
            return Validators()  # the real text is wanted, and the stored one is masked
        if self._recognised and self._recognised[0] == memory:
            return self._recognised[1]
        if not self._looked and self.options.unmute:
            return Validators()  # they may vouch for a change that was muted
        return memory.validators

    async def _compare(self, memory: Memory) -> Look:
        validators = self._known_validators(memory)
        # A 304 has neither the status nor all the headers that a requirement may ask about.
        response = await self._sampler.fetch(() if self.options.require else validators.conditions)
        if response is None:
            return Look(memory, reading=Reading(same=True, changed=False))
        selector = self._filters.selector
        if await self._sampler.is_unchanged(response, validators.fingerprint, selector):
            moved = validators.fingerprint.visible and (selector or self.options.requirements)
            text = partial(self._real_text, response) if moved else None
            changed = None if moved and not self.options.stale else False
            return Look(memory, reading=self._reading(response, text, changed))
        if memory.text is None:
            look = await self._first(response)
        elif not self._has_same_filters(memory) or memory.is_legacy:
            look = await self._refiltered(memory, response)
        else:
            look = await self._compared(memory, response)
        return replace(look, reading=self._reading(response, look.text, look.changed))

    async def _first(self, response: Response) -> Look:
        blank = Memory(filters=self._filters, request=self._request)
        found = await self._sampler.compare(blank, response)
        look = await without_blocking(len(found.seen), partial(self._concluded, blank, found))
        if not found.is_shell:
            return look
        return replace(look, findings=(*look.findings, notices.almost_empty(self.name, found.seen)))

    async def _compared(self, memory: Memory, response: Response) -> Look:
        stale = bool(memory.validators.noted_at) and (
            self.context.clock.now() - memory.validators.noted_at > HOUR
        )
        found = await self._sampler.compare(memory, response, at_least=2 if stale else 1)
        verdict = found.weighed.verdict
        size = len(found.seen) + len(verdict.before)
        look = await without_blocking(size, partial(self._concluded, memory, found))
        if stale:
            # Bytes that go with a masked fragment won't be seen again.
            validators = Validators() if verdict.masked else found.validators
            look = replace(look, memory=replace(look.memory, validators=validators))
        elif found.validators.fingerprint.visible or (
            found.fetches == 1
            and (found.weighed.muted or len(memory.validators.fingerprint.runs) < 2)
        ):
            self._recognised = (look.memory, found.validators)
        return look

    async def _refiltered(self, memory: Memory, response: Response) -> Look:
        """Neither an edited filter nor an upgrade is a change, but there may have been one."""
        current = await self._destination(response) if memory.is_legacy else response
        try:
            await self._sampler.read(current, Memory(filters=self._filters))
        except NoPdfReader as failure:
            if not memory.is_legacy or self._filters.selector:
                raise
            look = await self._compared(memory, response)  # by its digest, as it has been
            told = tuple(
                replace(each, proposal=f"To see its text: {failure.remedy}")
                for each in look.findings
            )
            return replace(look, findings=told)
        try:
            await self._sampler.read(response, memory)
        except CannotSee:
            # The old selector's part is gone, so the new one stands in for it.
            stand_in = replace(memory.filters, selector=self._filters.selector)
            memory = replace(memory, filters=stand_in, layout=pack_layout(Layout()))
            response = current
        old = memory.filters
        self._sampler.fetcher.follows_refresh = not memory.is_legacy
        found = await self._sampler.compare(memory, response)
        self._sampler.fetcher.follows_refresh = True
        look = await self._first(current)
        weighed = found.weighed
        texts = (weighed.verdict.before, weighed.verdict.after, look.text)
        is_edit = (old.selector, old.rules, old.match) != (
            self._filters.selector,
            self._filters.rules,
            self._filters.match,
        )

        def tell() -> tuple[Memory, tuple[Finding, ...]]:
            before, after = self._filters.narrowed(old, *texts, self.context.secrets)
            verdict = replace(weighed.verdict, before=before, after=after)
            changes = tuple(each for each in weighed.layout_changes if each.label in look.text)
            narrowed = replace(weighed, verdict=verdict, layout_changes=changes)
            kept = replace(look.memory, strikes=memory.strikes, told=memory.told)
            return self._news(kept, narrowed, is_feed=found.is_feed)

        after, told = await without_blocking(sum(map(len, texts)), tell)
        findings = told + look.findings if is_edit else told  # else it has had its warnings
        return replace(look, memory=after, findings=findings, changed=bool(told))

    async def _destination(self, response: Response) -> Response:
        """0.1.0 kept the text of a page that only sends its reader on."""
        if not refresh_address(response):
            return response
        self._sampler.fetcher.follows_refresh = True
        return await self._sampler.fetch() or response

    def _concluded(self, memory: Memory, found: PageComparison) -> Look:
        weighed = found.weighed
        verdict = weighed.verdict
        after, findings = self._news(memory, weighed, is_feed=found.is_feed)
        after = replace(after, noise=verdict.noise)
        if verdict.changed or memory.text is None:
            previous = memory.text.checksum if memory.text else 0
            after = replace(after, text=Packed.of(verdict.baseline), previous=previous)
        is_new = weighed.changed or memory.text is None
        if is_new:
            after = replace(after, validators=found.validators)
        if not memory.is_legacy and (is_new or not (verdict.masked or weighed.muted)):
            after = replace(after, layout=pack_layout(weighed.layout))
        if after != memory:
            noisy = after.noise.words or after.noise.pairs or after.noise.rotates
            summary = gist(verdict.baseline)
            after = replace(after, summary=f"{summary} · noise masked" if noisy else summary)
        is_all_noise = verdict.moving_share > _MOSTLY and after.noise.words
        if is_all_noise and not memory.warned:
            if not (findings and verdict.starts_moving):  # whose notice says as much
                findings += (notices.mostly_noise(self.name, verdict),)
            after = replace(after, warned=True)
        # One more look is enough for an edit that landed between two fetches.
        self._looked_twice = verdict.in_flight and not self._looked_twice
        hold = Pace(found.retry_after, "the server asks for a pause") if found.retry_after else None
        unsettled = self._looked_twice and not hold
        left_out = notices.left_out(weighed)
        return Look(after, findings, found.seen, left_out, unsettled, hold, weighed.changed)

    def _news(
        self, memory: Memory, weighed: Weighed, *, is_feed: bool
    ) -> tuple[Memory, tuple[Finding, ...]]:
        """The notice of a change, and the memory of what it has told."""
        from ronde.text import muting

        if not weighed.changed:
            return memory, ()
        verdict = weighed.verdict
        sections = notices.left_out(weighed)
        if self.common.until == "change":
            sections = (Section("It now says", head(verdict.after, 10), "code"), *sections)
        if is_feed and self.options.added:
            before = feeds.without_new_items(verdict.before, verdict.after)
            weighed = replace(weighed, verdict=replace(verdict, before=before))
        if self.options.errors or (self.options.added and not is_feed):
            finding, told = self.options.news(
                self.name, verdict.before, verdict.after, memory.told, sections=sections
            )
            memory = replace(memory, told=told)
        else:
            finding = notices.change(self.name, weighed, sections, is_feed=is_feed)
        if finding is None:
            return memory, ()
        strikes, muted = muting.learn(memory.strikes, weighed.suspects)
        if muted:
            finding = notices.with_muting(finding, self.name, muted, self.options.unmute)
        return replace(memory, strikes=strikes), (self._linked(finding),)

    def _linked(self, finding: Finding) -> Finding:
        target = self.spec.target
        is_public = self.shown_target(self.spec) == target and "${" not in target
        return replace(finding, link=target) if is_public else finding


WATCH = PageWatch
