import json

import pytest

from tests.support.system import soon

FAILING = "5m cmd 'exit 1' --agent claude"
TASK = "5m see how it goes --agent claude --max-turns 1"
ADVICE = {"data": {"explanation": "It exits 1."}}
CALM = {"data": {"status": "unchanged", "summary": "calm"}}


async def test_it_starts_with_no_tools_settings_or_servers_and_with_limits(rig, claude):
    claude.script(ADVICE | {"cost": 0.25, "tokens": 1234, "padding": 2_000_000})
    loop = await rig.start(f"{FAILING}:haiku --max-cost 0.75", CLAUDECODE="1")
    (call,) = claude.calls
    assert {
        "--tools=",
        "--setting-sources=",
        "--strict-mcp-config",
        "--no-session-persistence",
        "--permission-mode=default",
        "--max-turns=4",
        "--max-budget-usd=0.7500",
        "--model=haiku",
    } <= set(call["arguments"])
    assert "CLAUDECODE" not in call["env"]
    assert loop.view().spent == "1 call · 1,234 tokens · $0.25"
    assert claude.left_alone()


async def test_every_shell_command_comes_to_ronde(rig, claude):
    claude.script(CALM)
    await rig.start(TASK)
    (settings,) = (word for word in claude.calls[0]["arguments"] if word.startswith("--settings="))
    permissions = json.loads(settings.partition("=")[2])["permissions"]
    assert permissions["ask"] == ["Bash", "Edit", "Write"]
    assert "Read(**/.env)" in permissions["deny"]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ({"subtype": "error_max_turns"}, "too many steps"),
        ({"subtype": "error_max_structured_output_retries"}, "malformed"),
        ({"subtype": "error_during_execution"}, "it went wrong"),
        ({"die": "Segmentation fault"}, "ended with no answer: Segmentation fault"),
        ({"text": ""}, "empty"),
        ({"init": {"tools": ["Bash"]}} | ADVICE, "the tool Bash"),
        ({"init": {"permissionMode": "bypassPermissions"}} | ADVICE, "bypassPermissions"),
    ],
)
async def test_each_failure_is_named(rig, claude, reply, told):
    claude.script(reply)
    await rig.start(FAILING)
    _, warning = rig.take()
    assert told in warning.title


async def test_not_installed(rig):
    await rig.start(FAILING)
    _, warning = rig.take()
    assert "cannot run claude" in warning.title


async def test_its_own_budget_stop_is_the_loops_limit(rig, claude):
    claude.script({"subtype": "error_max_budget_usd", "cost": 0.6})
    loop = await rig.start("5m see how it goes --agent claude --max-cost 0.5")
    assert loop.state.ended == "limit"
    assert "$0.60" in rig.take()[0].detail


async def test_a_cancel_interrupts_it_and_learns_the_cost(rig, claude):
    claude.script({"run": ["ls"], "cost": 0.07})
    loop = await rig.start(TASK)
    await rig.act("cancel", loop)
    assert claude.results == ["interrupted"]
    assert (loop.question, loop.state.spend.cost) == (None, 0.07)


async def test_a_withdrawn_request_closes_its_question(rig, claude, tmp_path):
    claude.script({"withdraw": str(tmp_path / "now")} | CALM)
    loop = await rig.start(TASK)
    assert loop.question
    (tmp_path / "now").touch()
    await soon(lambda: loop.state.summary == "calm" and len(rig.events) > 2)
    assert (loop.question, rig.take()[1].data["decision"]) == (None, "withdrawn")


async def test_it_cannot_write_masks_over_a_files_secrets(rig, claude, tmp_path):
    (tmp_path / "app.py").write_text('password="hunter2hunter2"')
    claude.script({"read": ["app.py"], "write": {"app.py": 'password="***"', "done": ""}})
    await rig.start("goal go --verify 'ls done' --allow edit --agent claude")
    read, refused, _ = claude.results
    assert (read, "Use Edit" in refused) == ('password="***"', True)
    assert (tmp_path / "app.py").read_text() == 'password="hunter2hunter2"'
