import os
import sys

import pytest

from tests.support.system import soon

ADVICE = {"data": {"explanation": "It exits 1."}}


def failing(agent):
    return f"5m cmd 'echo no such table >&2; exit 1' --agent {agent}"


async def test_a_priced_model_shows_its_cost(rig, make_agent):
    agent = make_agent("anthropic")
    agent.script(ADVICE | {"tokens": 100_010})
    loop = await rig.start(failing(agent.option))
    assert loop.view().spent == "1 call · 100,010 tokens · $0.10"


async def test_ollama_is_held_to_the_schema_and_gets_no_other_vendors_key(rig, make_agent):
    agent = make_agent("ollama")
    agent.script(ADVICE)
    loop = await rig.start(failing(agent.option), OPENAI_API_KEY="not-for-ollama")
    assert agent.calls[0]["body"]["response_format"]["type"] == "json_schema"
    assert "not-for-ollama" not in str(agent.web.requests[0].headers)
    assert loop.view().spent == "1 call · 100 tokens · cost unknown"


async def test_openai_itself_is_asked_through_responses(rig, make_agent, monkeypatch):
    agent = make_agent("openai")
    agent.script(ADVICE)
    monkeypatch.setattr("ronde.agents.api.OPENAI_URL", agent.env["OPENAI_BASE_URL"])
    await rig.start(failing(agent.option), OPENAI_BASE_URL="", OPENAI_API_KEY="this-loops-key")
    (request,) = agent.web.requests
    assert (request.path, request.headers["authorization"]) == (
        "/v1/responses",
        "Bearer this-loops-key",
    )
    assert rig.take()[1].detail == "It exits 1."


async def test_a_missing_key_is_named(rig):
    await rig.start(failing("anthropic:claude-haiku-4-5"))
    assert "ANTHROPIC_API_KEY is not set" in rig.take()[1].title


async def test_a_missing_extra_is_named(rig, make_agent, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.models.ollama", None)
    await rig.start(failing(make_agent("ollama").option))
    assert "ronde[models]" in rig.take()[1].proposal


async def test_the_file_tools(rig, make_agent, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").write_bytes(b"one\r\n\tx = 1\r\nlast")
    (tmp_path / "src/id_rsa").write_text("x = 1")
    os.mkfifo(tmp_path / "src/pipe")
    agent = make_agent("openai")
    uses = [
        ("search", {"glob": "src/*", "text": "x = 1"}),
        ("read_file", {"path": "src/a.py", "first_line": -1}),
        ("read_file", {"path": "../elsewhere"}),
        ("edit_file", {"path": "src/a.py", "old": "", "new": "clobbered"}),
        ("edit_file", {"path": "src/a.py", "old": "absent", "new": ""}),
        ("edit_file", {"path": "src/a.py", "old": "x = 1", "new": "x = 2"}),
    ]
    agent.script({"use": uses, "text": "done"})
    await rig.start(f"goal go --verify 'grep 2 src/a.py' --allow edit --agent {agent.option}")
    found, end, outside, exists, absent, done = agent.results
    assert (found.strip(), end) == ("src/a.py:2: \tx = 1", "[lines 3-3 of 3]\nlast")
    assert "outside the folder" in outside
    assert "exists" in exists
    assert ("0 times" in absent, done) == (True, "Done.")
    assert (tmp_path / "src/a.py").read_bytes() == b"one\r\n\tx = 2\r\nlast"


@pytest.mark.timeout(600)
@pytest.mark.skipif(
    "RONDE_TEST_MODEL_URL" not in os.environ,
    reason="set RONDE_TEST_MODEL_URL to a local OpenAI-compatible server, ending in /v1",
)
async def test_a_real_local_model_gives_advice_of_the_right_shape(rig):
    """Shape only: a model small enough for a test says nothing worth checking."""
    model = os.environ.get("RONDE_TEST_MODEL", "local")
    url = os.environ["RONDE_TEST_MODEL_URL"]
    loop = await rig.start(failing(f"openai:{model}"), OPENAI_BASE_URL=url)
    await soon(lambda: len(rig.events) == 3)
    notice, advice = rig.take()
    assert (advice.type, advice.thread) == ("advice", notice.thread), advice.title
    assert advice.detail
    assert not advice.detail.startswith("{")
    spend = loop.state.spend
    assert (spend.calls, spend.uncounted, spend.tokens > 100) == (1, 0, True)


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
@pytest.mark.parametrize("body", ["<html>a login page</html>", {"unexpected": True}])
async def test_a_server_that_is_no_model_is_the_agents_failure(rig, make_agent, vendor, body):
    agent = make_agent(vendor)
    agent.web.reply = body
    await rig.start(failing(agent.option))
    assert "got no advice" in rig.take()[1].title


@pytest.mark.parametrize("url", ["127.0.0.1:8080", "http://127.0.0.1:port"])
async def test_a_bad_address_is_named(rig, url):
    await rig.start(failing("ollama:any"), OLLAMA_BASE_URL=url)
    assert "got no advice: OLLAMA_BASE_URL" in rig.take()[1].title


async def test_prose_after_tools_is_asked_for_again_under_the_schema(rig, make_agent):
    agent = make_agent("ollama")
    agent.script({"text": "All is calm.", "held": {"status": "unchanged", "summary": "calm"}})
    loop = await rig.start(f"5m see how it goes --max-turns 1 --agent {agent.option}")
    assert (loop.state.summary, loop.state.spend.tokens) == ("calm", 200)
