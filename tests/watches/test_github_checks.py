import pytest

from ronde.model.times import HOUR, iso
from tests.support.github import SHA, SITE, FakeGitHub, refusal


@pytest.fixture
def github(web):
    return FakeGitHub(web)


def commit(github, sha=SHA):
    return github.line(target=f"{SITE}/commit/{sha}")


@pytest.mark.parametrize("sha", [SHA, SHA[:7]])
async def test_no_run_yet_and_a_stumbling_api_are_neither_pass_nor_fail(rig, github, sha):
    github.finish(github.run("a" * 40), "success")
    loop = await rig.start(commit(github, sha))
    await rig.turns(loop, 2)
    assert (loop.state.summary, loop.why) == ("no checks yet", "checks should start soon")
    run = github.run()
    await rig.turns(loop)
    assert loop.state.summary == "1 running"
    job = github.job(run, "tests")
    github.interruptions = [refusal(502, "Bad Gateway")]
    await rig.turns(loop, 2)
    github.finish(job, "success")  # and a job that needs it is not listed yet
    await rig.turns(loop)
    assert (rig.take(), github.interruptions) == ([], [])

    github.finish(run, "success")
    await rig.turns(loop)
    answer, ended = rig.take()
    assert (answer.title, ended.data["reason"]) == ("shop@4f2a9c1 passed", "done")


async def test_checks_that_never_start_are_mentioned_once(rig, github):
    loop = await rig.start(commit(github))
    await rig.advance(HOUR)
    assert (rig.take_types(), loop.live) == (["warning"], True)


@pytest.mark.parametrize("by", ["run", "commit", "commit, with no access to checks"])
async def test_the_first_failed_step_at_once_and_the_verdict_at_the_end(rig, github, by):
    github.largest_page = 2
    github.forbidden = ("check-runs",) if "no access" in by else ()
    run = github.run()
    others = [github.job(run, f"build {number}") for number in range(4)]
    tests = github.job(run, "tests", step="pytest")
    loop = await rig.start(github.line(target=run["html_url"]) if by == "run" else commit(github))
    github.finish(tests, "failure")
    github.finish(others[0], "cancelled")
    await rig.turns(loop)
    (failing,) = rig.take()
    assert 'tests failed at step "pytest"' in failing.title
    assert failing.link == tests["html_url"]

    github.finish(others[1], "failure")
    await rig.turns(loop)
    assert rig.take() == []
    for item in (*others[2:], run):
        github.finish(item, "failure")
    await rig.turns(loop)
    answer, ended = rig.take()
    assert (len(answer.data["checks"]), ended.data["reason"]) == (5, "failed")


async def test_a_superseded_run_and_an_allowed_failure_do_not_fail_the_commit(rig, github):
    github.job(github.finish(github.run(), "cancelled"), "tests", "cancelled")
    run = github.finish(github.run(), "success")
    github.job(run, "tests", "success")
    github.job(run, "nightly", "failure")
    assert (await rig.start(commit(github))).state.ended == "done"


async def test_unknown_states_are_shown_raw_and_never_pass(rig, github):
    run = github.run()
    run["status"] = "pondering"
    loop = await rig.start(github.line(target=run["html_url"]))
    assert (loop.state.summary, loop.live) == ("1 pondering", True)
    github.finish(run, "exploded")
    await rig.turns(loop)
    answer, ended = rig.take()
    assert (answer.title.endswith("CI exploded"), ended.data["reason"]) == (True, "failed")


async def test_one_quick_status_right_after_a_push_is_not_the_verdict(rig, github):
    github.status("cla", "success", iso(rig.clock.now() - 2))
    loop = await rig.start(commit(github))
    github.status("circle", "pending")
    await rig.turns(loop)
    assert rig.take() == []
    github.status("circle", "error")
    await rig.turns(loop)
    assert (rig.take()[0].link, loop.state.ended) == ("https://ci.example/circle", "failed")


async def test_a_commit_that_was_not_pushed(rig, github):
    await rig.start(commit(github, "c" * 40))
    (blind,) = rig.take()
    assert blind.proposal.startswith("Push it")


@pytest.mark.parametrize(("conclusion", "reason"), [("failure", "done"), ("success", "failed")])
async def test_until_fail_is_met_only_by_a_failure(rig, github, conclusion, reason):
    github.finish(github.run(), conclusion)
    assert (await rig.start(f"{commit(github)} --until fail")).state.ended == reason


async def test_a_pass_says_what_the_token_could_not_read(rig, github):
    github.forbidden = ("check-runs",)
    github.finish(github.run(), "success")
    await rig.start(commit(github))
    assert "Some checks may be missing" in rig.take()[0].detail
