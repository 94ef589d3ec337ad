"""`i`: a rule that hides such a change, to edit and try before it is added."""

from typing import TYPE_CHECKING

from rich.text import Text

from ronde.ipc.messages import Act, Reply
from ronde.model.errors import RondeError
from ronde.text.ignoring import hidden_by, suggest
from ronde.tui.draw.clock import Now
from ronde.tui.draw.events import diff_lines, shortened
from ronde.tui.draw.text import ACCENT, BOLD, DIM, TONES, frame, line, paragraphs
from ronde.tui.keys import Command, key
from ronde.tui.layers.base import Field, Layer
from ronde.tui.state.news import Story

if TYPE_CHECKING:
    from ronde.tui.desk import Desk


class Ignoring(Layer):
    def __init__(self, desk: "Desk", story: Story) -> None:
        super().__init__(desk)
        self._story = story
        self._hidden: list[str] = []
        self._mistake = ""
        self.field: Field = Field("ignore", suggest(story.diff), "a regular expression")
        self.edited()

    def edited(self) -> None:
        self._hidden, self._mistake = [], ""
        try:
            if self.field.text:
                self._hidden = hidden_by(self.field.text, self._story.diff)
        except (ValueError, RondeError) as error:
            self._mistake = str(error)

    def box(self, width: int, most: int, now: Now) -> list[Text]:
        inner, room = width - 4, max(1, min(most, 14) - 2)
        if self._mistake:
            verdict = paragraphs(self._mistake, inner, lead=("✖ ", TONES["bad"]))
        elif self._hidden:
            verdict = paragraphs("\n".join(self._hidden[:50]), inner, lead=("It would hide  ", DIM))
        else:
            verdict = paragraphs(
                "It hides nothing in this change.", inner, lead=("! ", TONES["attention"])
            )
        verdict = shortened(verdict, max(2, room // 2))
        change = shortened(diff_lines(self._story.diff, inner), room - len(verdict))
        title = line((f"Ignore such changes in {self._story.head.loop}", BOLD))
        return frame(width, title, change + verdict, line(), ACCENT)

    def commands(self) -> list[Command]:
        return [Command(key("enter", "add the rule"), self._add, 9), self.closing()]

    def _add(self) -> None:
        def added(reply: Reply) -> None:
            self.desk.dismiss(self._story)
            self.desk.say(f"{reply.said}  (u takes it back)")

        if self.field.text and not self._mistake:
            self.close()
            self.desk.request(Act("ignore", [self._story.head.key], self.field.text), added)
