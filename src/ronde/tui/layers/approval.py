"""Answering a loop's question. Allowing takes two deliberate keys, and the whole action seen."""

import time
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from ronde.model.actions import ACTIONS
from ronde.model.question import Question
from ronde.model.times import moment
from ronde.model.view import LoopView
from ronde.tui.draw.clock import Now
from ronde.tui.draw.text import BOLD, DIM, TONES, line, paragraphs
from ronde.tui.keys import Command, key
from ronde.tui.layers.reader import Reader

if TYPE_CHECKING:
    from ronde.tui.desk import Desk

# A key that follows another this closely is typing, or a key held down, and not a decision.
DELIBERATE = 0.4


class Approval(Reader):
    def __init__(self, desk: "Desk", loop: LoopView) -> None:
        assert loop.question
        super().__init__(desk, "Approval", self._write_question)
        self._loop = loop
        self._question: Question = loop.question
        self._seen_whole = False

    def _write_question(self, width: int) -> list[Text]:
        question = self._question
        lines = paragraphs(f"{self._loop.name} asks to {question.title}", width, BOLD)
        gap = [line()] if width >= 50 else []
        action = paragraphs(question.action, width - 2)
        lines += [*gap, *(line(("│ ", TONES["attention"]), text) for text in action), *gap]
        if question.rule:
            lines += paragraphs(
                f"With 2, this loop needn't ask again for: {question.rule}", width, DIM
            )
        lapse = f"With no answer, it is denied at {moment(question.deadline, time.time())}."
        return lines + paragraphs(lapse, width, DIM)

    @property
    def _open(self) -> bool:
        loop = self.desk.board.loops.get(self._loop.key)
        return bool(loop and loop.question and loop.question.id == self._question.id)

    def body(self, width: int, height: int, now: Now) -> list[Text]:
        if not self._open:
            return paragraphs("It has been answered, or has lapsed.", width, lead="  ")
        lines = super().body(width, height, now)
        self._seen_whole |= self.at_end
        return lines

    def commands(self) -> list[Command]:
        if not self._open:
            return [self.closing()]
        choices = {"1": "approve", "2": "always", "3": "deny"}
        if not self._question.rule:
            del choices["2"]
        if not self._seen_whole:
            choices = {"3": "deny"}
        answers = [
            Command(
                key(press, ACTIONS[name].label), partial(self._answer, name), 10 - (press == "2")
            )
            for press, name in choices.items()
        ]
        return [*answers, *self.scrolling(), self.closing(label="later")]

    def press(self, pressed: str) -> bool:
        if super().press(pressed):
            return True
        if pressed in ("1", "2") and self._open and not self._seen_whole:
            self.desk.say("Scroll to the end first.", "attention")
        elif pressed == "enter" or (len(pressed) == 1 and pressed not in "12a"):
            self.close()  # somebody is typing, and not looking
        return True

    def _answer(self, action: str) -> None:
        desk = self.desk
        if action != "deny" and desk.pause_before_key < DELIBERATE:
            desk.say("That came too quickly to count. Press it again to allow.", "attention")
            return
        self.close()
        desk.act(action, [self._loop], self._question.id)
        for story in desk.news.stories:
            if story.head.data.get("question") == self._question.id:
                desk.dismiss(story)
