"""Adding what a loop's conditions say to its kind's judgement."""

from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from ronde.model.conditions import ConditionMemory
from ronde.model.errors import CannotSee
from ronde.model.events import Finding
from ronde.model.judgement import Ending, Judgement, Pace, Problem
from ronde.model.reading import Reading
from ronde.model.trend import Measure
from ronde.text.numbers import plain_quantity
from ronde.text.threads import in_thread, without_blocking
from ronde.watches.conditions import lasting
from ronde.watches.conditions.assessment import Assessment, Terms, assess
from ronde.watches.conditions.options import ConditionOptions
from ronde.watches.conditions.requirement import Subject
from ronde.watches.conditions.subjects import Found, Subjects
from ronde.watches.context import Context

M = TypeVar("M")

UNTIL_MET = "met"  # the `until` that `ronde wait` gives a loop with conditions
_GOALS = ("above", "below", "stale")  # for `wait`, these are awaited, not problems
_SHORTEST_WINDOW = 0.5
_LONGEST_WINDOW = 30.0


class ConditionJudge:
    """Completes each judgement of one watch: its value, and its conditions' problems."""

    def __init__(
        self, options: ConditionOptions, context: Context, interval: float, until: str | None
    ) -> None:
        self._context = context
        self.has_conditions = options.has_conditions
        self._until = until
        self._lasting = 0.0 if context.mode == "check" else options.lasting or 0.0
        # A recheck half a second later would make one stray error a rate of two a second.
        window = min(interval / 2, _LONGEST_WINDOW) if context.mode == "live" else 0
        self._terms = Terms(
            name=context.name,
            requirements=options.requirements,
            stale=options.stale,
            lasting=self._lasting,
            hysteresis=self._until not in ("ok", UNTIL_MET),
            shortest_window=max(window, _SHORTEST_WINDOW),
            redact=context.redact,
            expand=context.expand,
        )
        # From the last whole reading, for those that are the same.
        self._known: dict[Subject, Found] | None = None
        self._plain_value: Measure | None = None
        self._own_problems: tuple[Problem, ...] = ()
        self._has_shown = False
        self.needs_second_look = False

    @property
    def needs_whole_reading(self) -> bool:
        return self.has_conditions and self._known is None

    async def complete(
        self, judgement: Judgement[M], before: M, memory: ConditionMemory, now: float
    ) -> Judgement[M]:
        """`before` is the kind's memory as the look began. Raises CannotSee."""
        subjects = Subjects(judgement.reading, self._known) if judgement.reading else None
        waiting = memory.waiting
        if self.has_conditions:
            findings = tuple(each for each in judgement.findings if not lasting.is_ordinary(each))
            judgement = replace(judgement, findings=findings)
        if self._lasting:
            judgement, waiting = lasting.held_back(judgement, before, waiting, self._lasting, now)
        if self.has_conditions:
            assessment = await self._assess(subjects, memory, now)
            judgement = self._with_assessment(judgement, assessment)
            if self._until == UNTIL_MET:
                since = memory.waiting.get(UNTIL_MET, now)
                judgement, met = self._awaiting(judgement, assessment, since, now)
                waiting = waiting | met
        if self._lasting:
            judgement = replace(
                judgement, conditions=replace(judgement.conditions, waiting=waiting)
            )
        return await self._with_text(judgement, subjects) if subjects else judgement

    async def _assess(
        self, subjects: Subjects | None, memory: ConditionMemory, now: float
    ) -> Assessment:
        work = partial(assess, self._terms, subjects, memory, now)
        if subjects is None:
            return work()
        self._known = None  # if this fails, the next look can't be "the same"
        texts = (subjects.reading.text, subjects.reading.body or "")
        if any(map(callable, texts)):
            assessment = await in_thread(work)
        else:
            size = sum(len(text) for text in texts if isinstance(text, str))
            assessment = await without_blocking(size, work)
        self._known = subjects.known
        self.needs_second_look = assessment.undecided
        return assessment

    def _with_assessment(self, judgement: Judgement[M], assessment: Assessment) -> Judgement[M]:
        if judgement.problems is not None:
            self._own_problems = judgement.problems
        summary = judgement.summary
        if not any(not problem.subsided for problem in self._own_problems):
            measuring = f"{summary} · measuring a rate" if assessment.undecided else ""
            summary = ", ".join(assessment.complaints) or measuring or assessment.summary or summary
        return replace(
            judgement,
            summary=summary,
            problems=(*self._own_problems, *assessment.problems),
            closings=judgement.closings | assessment.closings,
            pending=judgement.pending or assessment.undecided or bool(assessment.complaints),
            longest_wait=Pace.soonest(judgement.longest_wait, *assessment.waits),
            conditions=assessment.memory,
            value=assessment.value,
        )

    def _awaiting(
        self, judgement: Judgement[M], assessment: Assessment, since: float, now: float
    ) -> tuple[Judgement[M], dict[str, float]]:
        """For `wait`: every `--require` holds, and a limit is passed if there is one."""
        terms = self._terms
        passed = [problem for problem in assessment.problems if problem.key in _GOALS]
        problems = tuple(each for each in judgement.problems or () if each not in passed)
        has_limit = bool(terms.stale) or any(each.side for each in terms.requirements)
        judgement = replace(judgement, problems=problems, pending=True)
        unmet = len(assessment.complaints) > len(passed) or (has_limit and not passed)
        broken = judgement.failed or any(not problem.subsided for problem in problems)
        if judgement.reading is None or assessment.undecided or unmet or broken:
            return judgement, {}
        left = since + self._lasting - now
        if left > 0 and not passed:
            wait = Pace.soonest(judgement.longest_wait, Pace(left, "seeing whether it lasts"))
            return replace(judgement, longest_wait=wait), {UNTIL_MET: since}
        done = Finding(title=f"{terms.name} is done: all that is required holds")
        ending = Ending("done", passed[0].finding if passed else done)
        return replace(judgement, ending=judgement.ending or ending, pending=False), {}

    async def _with_text(self, judgement: Judgement[M], subjects: Subjects) -> Judgement[M]:
        """Leaves in the reading only a text that is at hand, and finds a value that is plain."""
        reading = subjects.reading
        text = None if reading.same else await self._text(subjects)
        if text is not None:
            number = plain_quantity(text)
            is_safe = number and self._context.secrets.scrub(text) == text
            self._plain_value = (
                Measure(number.number, number.text, number.unit) if number and is_safe else None
            )
        value = judgement.value
        if value is None and not any(each.subject.is_rate for each in self._terms.requirements):
            value = self._plain_value
        at_hand = replace(reading, text=text or "", same=text is None)
        return replace(judgement, reading=at_hand, value=value)

    async def _text(self, subjects: Subjects) -> str | None:
        reading = subjects.reading
        if isinstance(reading.text, str) or subjects.has_text:
            return subjects.text
        if self._has_shown and reading.changed is False:
            return None
        self._has_shown = True
        try:
            return await in_thread(lambda: subjects.text)
        except CannotSee:
            return None  # no condition needed it


def plug_in_reading(judgement: Judgement[Any]) -> Reading:
    """For a kind from outside that gives no reading of its own."""
    return Reading(text=judgement.text or judgement.summary, latency=judgement.latency)
