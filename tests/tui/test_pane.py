"""News: the pane, its details, the history and approvals."""

import asyncio
import gc

import pytest
from msgspec.structs import replace
from textual import events
from textual._styles_cache import StylesCache
from textual.widget import Widget

from ronde.model.events import Section
from ronde.model.question import Question
from ronde.store import history
from tests.support.system import soon

SHOP = "1h cmd echo one --name shop"
DOWN = {"type": "failing", "severity": "error", "thread": "outage"}


def unread(stage):
    return history.unread_count(stage.home.database)


async def test_a_change_rings_once_and_counts_in_the_title_until_dismissed(stage):
    (stage.folder / "stock").write_text("stock is 41 units")
    async with stage.screen("1h cmd cat stock --name shop") as user:
        (stage.folder / "stock").write_text("stock is 42 units")
        user.press("r")
        await user.shows("╭─ ◆ shop changed", "- stock is 41 units", "+ stock is 42 units")
        strips = user.strips
        assert [s.text for strip in strips for s in strip if s.style.reverse] == ["41", "42"]
        assert user.written == ["bell", "", "\x1b]2;(1) ronde\x07"]
        user.press("enter")
        await user.hides("╭")
        await soon(lambda: unread(stage) == 0)
        assert user.written[-1] == "\x1b]2;ronde\x07"


async def test_with_no_desktop_the_terminal_is_asked_to_notify(stage, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "WezTerm")
    monkeypatch.setattr("ronde.notify.desktop.available", lambda env: False)
    async with stage.screen(SHOP) as user:
        stage.tell("shop", "shop is down", detail="502", **DOWN)
        await soon(lambda: "\x1b]777;notify;shop is down;502\a" in user.written)


async def test_advice_and_the_recovery_update_the_story_of_their_problem(stage):
    async with stage.screen(SHOP) as user:
        stage.tell("shop", "shop is down", detail="502", proposal="Wait.", **DOWN)
        logs = (Section("From the log", "KeyError", "code"),)
        stage.tell(
            "shop", "logs", type="advice", sections=logs, proposal="Set it.", thread="outage"
        )
        stage.tell("shop", "shop was rolled back", notice=False, thread="outage")
        await user.shows("╭─ ✖ shop is down", "502", "KeyError", "Set it.", "rolled back")
        assert "Wait." not in user.text
        assert user.written.count("bell") == 1
        stage.tell("shop", "shop is back", type="recovered", detail="For 4m.", thread="outage")
        await user.shows("╭─ ✔ shop is back", "For 4m.", "✖ shop is down", "1 unread")
        assert "Set it." not in user.text
        user.press("enter")
        await soon(lambda: unread(stage) == 0)


async def test_a_stream_of_changes_is_one_story_and_hides_no_failure(stage):
    async with stage.screen(SHOP) as user:
        for number in range(100):
            stage.tell("shop", f"change {number}")
        await user.shows("╭─ ◆ change 99", "change 98", "96 earlier notices", "1 unread")
        assert user.written.count("bell") == 1
        stage.tell("shop", "shop is down", **DOWN)
        stage.tell("shop", "change 100")
        await user.shows("╭─ ✖ shop is down", "1 of 2", "change 100")
        user.press("right", "enter")
        await soon(lambda: unread(stage) == 1)
        await user.shows("╭─ ✖ shop is down")


async def test_escape_closes_the_pane_without_losing_unseen_news(stage):
    async with stage.screen(SHOP) as user:
        for name in ("first", "second", "third"):
            stage.tell("shop", name, type="warning")
        await user.shows("of 3")
        user.press("escape")
        await user.hides("╭")
        await user.shows("2 unread", "enter read news")
        user.press("enter")
        await user.shows("1 of 2")
        user.press("c")
        await user.hides("unread")
        await soon(lambda: unread(stage) == 0)


async def test_news_that_came_with_no_screen_is_there_on_opening(stage):
    stage.start(SHOP).state.kept = True
    stage.tell("shop", "shop is down", **DOWN)
    async with stage.screen() as user:
        await user.shows("╭─ ✖ shop is down")


async def test_a_small_pane_keeps_the_proposal_and_the_details_hold_the_rest(stage):
    async with stage.screen(SHOP, size=(40, 10)) as user:
        lines = "\n".join(f"line {number}" for number in range(50))
        sections = (Section("Log", lines, "code"), Section("Masked", "the end", folded=True))
        stage.tell("shop", "shop is down", detail="502", sections=sections, proposal="Act.", **DOWN)
        await user.shows("502", "Proposal Act.", "enter dismiss")
        user.press("d", "G")
        await user.shows("line 49", "the end")


async def test_copy_takes_the_whole_thread_unless_the_event_has_its_own_text(stage):
    async with stage.screen(SHOP) as user:
        stage.tell("shop", "shop is down", **DOWN)
        await user.shows("╭")
        user.press("enter")
        stage.tell("shop", "shop is back", type="recovered", thread="outage")
        await user.shows("shop is back")
        user.press("y", "enter")
        await soon(lambda: "## shop is down" in user.app.clipboard)
        assert "shop is back" in user.app.clipboard
        stage.tell("shop", "a patch", copy="git revert 4f2a")
        await user.shows("a patch")
        user.press("y")
        await soon(lambda: user.app.clipboard == "git revert 4f2a")


async def test_an_offer_goes_to_the_prompt_and_a_link_is_shown(stage):
    async with stage.screen(SHOP) as user:
        stage.tell("shop", "live", offer="5m cmd date", link="https://ci.example/run/7")
        await user.shows("https://ci.example/run/7", "o use next")
        assert "ignore this" not in user.text
        user.press("o")
        await user.shows("› 5m cmd date")
        assert stage.live == ["shop"]


async def test_ignore_shows_what_its_rule_hides_and_then_silences_such_changes(stage):
    page = stage.folder / "page"
    page.write_text("visitors: 41\nprice: 10")
    async with stage.screen("1h cmd cat page --name shop") as user:
        page.write_text("visitors: 42\nprice: 10")
        user.press("r")
        await user.shows("i ignore this")
        user.press("i")
        await user.shows("It would hide")
        user.press("(", "enter")
        await user.shows("✖")
        user.press("backspace", "enter")
        await user.shows("now ignores")
        await user.hides("╭")
        await soon(lambda: stage.loop("shop").next_at > stage.engine.clock.now() + 60)
        page.write_text("visitors: 43\nprice: 12")
        user.press("r")
        await user.shows("shop changed: 10 → 12")


async def test_the_history_is_paged_searchable_and_shows_diffs(stage):
    async with stage.screen(SHOP) as user:
        change = (Section("", "- a needle\n+ a thread", "diff"),)
        stage.tell("shop", "the old one", sections=change, notice=False)
        for number in range(250):
            stage.tell("shop", f"event {number}", notice=False)
        await stage.engine.recorder.flush()
        user.press("h")
        await user.shows("event 249", "1/100+")
        user.press("G")
        await user.shows("100/200+")
        user.type("/NEEDLE")
        await user.shows("1/1", "the old one", "+ a thread")
        user.press("escape")
        await user.shows("event 249")
        stage.tell("shop", "just now", notice=False)
        await user.shows("just now")


async def ask(stage, user, action="rm -rf build", rule="rm *"):
    question = Question(title="run a command", action=action, rule=rule)
    answer = asyncio.create_task(stage.engine.approvals.ask(stage.loop("shop"), question))
    await user.shows("a answer")
    return answer


@pytest.mark.parametrize(
    ("key", "allowed", "rules"), [("1", True, 0), ("2", True, 1), ("3", False, 0)]
)
async def test_a_question_is_answered_from_the_screen(stage, key, allowed, rules):
    async with stage.screen(SHOP) as user:
        answer = await ask(stage, user)
        user.press("a")
        await user.shows("│ rm -rf build", "1 allow once", "2 allow for this loop", "3 deny")
        user.wait(1)
        user.press(key)
        assert await answer is allowed
        assert len(stage.loop("shop").state.allowed) == rules
        await user.hides("unread")


async def test_stray_keys_never_approve(stage):
    async with stage.screen(SHOP) as user:
        answer = await ask(stage, user, rule="")
        for keys in ("r", "enter", "1", "y", "a r 1", "a enter 1", "a y 1", "a 2", "a"):
            for key in keys.split():
                user.wait(1)
                user.press(key)
                await user.settle()
        await user.shows("1 allow once")
        assert "allow for this loop" not in user.text
        user.type("111")
        await user.shows("too quickly")
        assert not answer.done()
        answer.cancel()


async def test_a_long_action_must_be_seen_whole_before_it_is_allowed(stage):
    async with stage.screen(SHOP, size=(40, 10)) as user:
        answer = await ask(stage, user, "\n".join(f"step {number}" for number in range(30)))
        user.press("a")
        await user.shows("step 0", "3 deny")
        user.wait(1)
        user.press("1")
        await user.shows("Scroll to the end")
        user.press("G")
        await user.shows("step 29", "1 allow")
        user.wait(1)
        user.press("1")
        assert await answer


async def test_an_answer_never_lands_on_a_newer_question(stage):
    async with stage.screen(SHOP) as user:
        first = await ask(stage, user)
        user.press("a")
        await user.shows("1 allow once")
        stage.engine.controls.act("deny", "shop")
        await first
        newer = Question(title="run another", action="rm -rf data")
        second = asyncio.create_task(stage.engine.approvals.ask(stage.loop("shop"), newer))
        await user.shows("It has been answered")
        user.wait(1)
        user.press("1")
        await user.settle()
        assert not second.done()
        second.cancel()


HOSTILE = "[/tmp] [INFO] [@click=app.quit]x[/] \x1b[2J\x1b]0;owned\x07\u202e\x9b 漢字 [/"


@pytest.mark.parametrize(
    ("size", "theme"), [((80, 24), "dark"), ((40, 10), "light"), ((12, 3), "")]
)
async def test_hostile_text_stays_text_in_every_part_of_the_screen(stage, size, theme):
    async with stage.screen(
        "cmd echo one --name '[b]shop' --min 1h", size=size, theme=theme
    ) as user:
        loop = stage.loop("[b]shop")
        loop.progress = HOSTILE
        loop.timing = replace(loop.timing, why=HOSTILE)
        stage.engine.table.changed(loop)
        sections = (Section(HOSTILE, f"- {HOSTILE}\n+ {HOSTILE}!", "diff"),)
        texts = dict.fromkeys(("detail", "proposal", "link", "offer"), HOSTILE)
        stage.tell("[b]shop", HOSTILE, sections=sections, **texts)
        await soon(lambda: user.controller.news.shown)
        question = Question(title=HOSTILE, action=HOSTILE, rule=HOSTILE)
        answer = asyncio.create_task(stage.engine.approvals.ask(loop, question))
        await soon(lambda: len(user.controller.news.stories) == 2)
        for opener in (
            "right",
            "d",
            "i",
            "o",
            "a",
            "l",
            "h",
            "?",
            "ctrl+p",
            "q",
            "e",
            "f",
            "m",
            "paste",
        ):
            if opener == "paste":
                user.app.post_message(events.Paste(HOSTILE))
            else:
                user.press(opener)
            await user.settle()
            assert not set("\x1b\x07\u202e\x9b") & set(user.text)
            assert len(user.lines) == size[1]
            if size == (80, 24) and opener not in ("?", "l", "m"):
                assert "[/tmp] [INFO]" in user.text
            assert len(user.app.screen_stack) == (1 if opener == "right" else 2)
            user.wait(1)
            user.press(*["escape"] * (opener != "right"))
        answer.cancel()


async def test_closed_screens_leave_no_widget_behind(stage):
    def widgets():
        gc.collect()
        return sum(issubclass(type(thing), Widget | StylesCache) for thing in gc.get_objects())

    async with stage.screen(SHOP) as user:
        counts = []
        for number in range(4):
            stage.tell("shop", f"news {number}")
            await user.shows(f"news {number}")
            for opener in ("d", "/", "l", "h", "?", "ctrl+p", "q", "e", "f", "S", "m"):
                user.wait(1)
                user.press(opener)
                await user.settle()
                user.press("escape")
            user.press("enter", "d", "d", "v")
            await user.settle()  # the last side view lingers, with a scroll bar only once drawn
            user.press("v")
            await user.settle()
            counts.append(widgets())
        assert counts[-1] <= counts[1]
