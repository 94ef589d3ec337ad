"""One pass: the agent works, then the checks run."""

import re

from msgspec.structs import replace

from ronde.model.agent import AgentError, Request
from ronde.model.errors import OutOfBudget
from ronde.model.events import Section
from ronde.model.spec import Spec
from ronde.text.clean import one_line
from ronde.watches.context import Context
from ronde.watches.goal import criteria
from ronde.watches.goal.criteria import Check, most_passes
from ronde.watches.goal.ending import table
from ronde.watches.goal.progress import Memory, Pass
from ronde.watches.goal.versions import Versions
from ronde.watches.task.report import kept

_ANSWER_CHARS = 8000
_BLOCKED = re.compile(r"^\W{0,3}BLOCKED\**:(.*)", re.M)
_INSTRUCTIONS = """\
You make one pass at a goal. You start afresh at each pass: what earlier ones did is in the files \
and in your last answer. When you finish, the checks are run for you, so never weaken, skip or \
game one. Answer with the result itself if the goal asks for a text, and otherwise with what you \
did and what is left. If the goal can't be met without the user, end with a line that starts with \
the word BLOCKED, a colon, and what you need."""


class Passes:
    def __init__(self, spec: Spec, context: Context, timeout: float) -> None:
        self.spec = spec
        self.context = context
        self.timeout = timeout
        self.versions = Versions(context)

    async def survey(self) -> Pass:
        """How things stand, before anything is spent or asked."""
        self.context.engine.progress("checking how things stand")
        checks = await self._verify()
        unjudged = [Check(self._kept(c), False, "not judged") for c in self.spec.many("criterion")]
        version = "" if self.context.mode == "check" else await self.versions.take()
        return Pass(checks=(*checks, *unjudged), version=version)

    async def make(self, memory: Memory, last: Pass) -> tuple[Pass, str]:
        """Returns the pass, and why there can be no further call, if so."""
        engine, number = self.context.engine, last.number + 1
        stage = f"pass {number} of {most_passes(self.spec)}"
        engine.progress(f"{stage} · the agent is working")
        before = await self.versions.take()
        text = failure = ""
        try:
            answer = await engine.consult(self._request(memory, last, stage))
            text, exhausted = answer.text, answer.exhausted
        except OutOfBudget as limit:
            exhausted = str(limit)
        except AgentError as error:
            failure, exhausted = self._kept(f"{error}. {error.remedy}".strip()), ""
        # Even a call that failed may have changed files, so the checks run all the same.
        version = await self.versions.take()
        engine.progress(f"{stage} · checking")
        blocked = _BLOCKED.search(text)
        done = Pass(
            number=number,
            checks=await self._verify(),
            answer=self._kept(text),
            version=version,
            edits=await self.versions.edits(before, version),
            claimed=criteria.claims(text, self.spec.text("completion-promise")),
            blocked=self._kept(blocked[1].strip() or "The agent gave no reason.")
            if blocked
            else "",
            failure=failure,
        )
        if not self.spec.many("criterion"):
            return done, exhausted
        return await self._judged(done, memory, exhausted)

    async def _verify(self) -> tuple[Check, ...]:
        commands = self.spec.many("verify")
        return tuple([await criteria.verify(c, self.context, self.timeout) for c in commands])

    async def _judged(self, done: Pass, memory: Memory, exhausted: str) -> tuple[Pass, str]:
        work = [
            Section("The agent's answer", done.answer),
            Section("Its changes", await self.versions.diff(memory.first_version, done.version)),
            Section("The commands that check it", table(done.checks)),
        ]
        checks, failure = list(done.checks), done.failure
        for criterion in self.spec.many("criterion"):
            verdict = criteria.Verdict(False, "not judged")
            if not (exhausted or failure):
                request = criteria.judging(self.spec.target, criterion, work, self.timeout)
                try:
                    answer = await self.context.engine.consult(request)
                    exhausted = answer.exhausted
                    verdict = criteria.read_verdict(answer)
                except OutOfBudget as limit:
                    exhausted = str(limit)
                except AgentError as error:
                    failure = self._kept(str(error))
            checks.append(
                Check(self._kept(criterion), verdict.met, one_line(self._kept(verdict.why)))
            )
        return replace(done, checks=tuple(checks), failure=failure), exhausted

    def _request(self, memory: Memory, last: Pass, stage: str) -> Request:
        lines = [f"This is {stage}. The goal:", self.spec.target, ""]
        lines += [f"This command must succeed: {command}" for command in self.spec.many("verify")]
        lines += [f"This must hold: {criterion}" for criterion in self.spec.many("criterion")]
        if promise := self.spec.text("completion-promise"):
            # Never written whole here, or a command that echoes its prompt would have promised.
            lines.append(
                f'Once it is true, say "{promise}" between a <promise> tag and its closing tag.'
            )
        if last.claimed:
            lines.append("Your last pass gave its promise, but a check still fails.")
        if not memory.may_edit:
            lines.append("You have no leave to edit files: give your work in your answer.")
        unmet = [check for check in last.checks if not check.met and (check.output or last.number)]
        return Request(
            purpose="goal",
            instructions=_INSTRUCTIONS,
            prompt="\n".join(lines),
            evidence=(
                Section("What started this", memory.reason),
                Section("Your last answer", last.answer),
                *(Section(f"Not met: {c.name}", f"{c.why}\n{c.output}") for c in unmet),
            ),
            access="edit" if memory.may_edit else "ask",
            timeout=self.timeout,
        )

    def _kept(self, text: str) -> str:
        return kept(text, self.context, _ANSWER_CHARS)
