"""The remote, the checkout and the variables. A shell script is the whole suite."""

import os
import shutil

import pytest

from ronde.model.errors import UsageError
from ronde.spec.describe import notes
from tests.support.repo import Repo
from tests.support.system import alive, free_port, need, soon
from tests.support.web import Reply

CHECK = ("--run", "sh check")
GOOD, BAD = {"check": "exit 0\n"}, {"check": "echo 'totals differ'; exit 1\n"}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "shop", GOOD)


@pytest.fixture
def checkout(repo, tmp_path):
    repo.git("clone", "-q", "--no-hardlinks", ".", tmp_path / "mine")
    return Repo(tmp_path / "mine")


async def test_with_only_an_exit_code_the_suite_is_one_test(repo, watch, news):
    loop = await watch(*CHECK)
    repo.fill(3)
    culprit = repo.commit("Round the totals", BAD)
    repo.fill(4)
    steps = []
    loop.context.engine.progress = steps.append
    (event,) = await news(loop)
    # Only the culprit changed code, so two steps do for eight commits.
    assert [step for step in steps if "searching" in step] == [
        "searching 1 of 3",
        "searching 2 of 3",
    ]
    assert (event.data["commit"], event.data["tests"]) == (culprit, ["the test suite"])
    assert "totals differ" in event.full_detail()
    repo.commit("Mend the totals", GOOD)
    assert [event.type for event in await news(loop)] == ["recovered"]


async def test_a_dirty_checkout_is_left_byte_for_byte(repo, checkout, watch, news):
    checkout.git("switch", "-c", "mine")
    checkout.commit("Not pushed", BAD)
    checkout.write({"staged": "1"})
    checkout.git("add", "staged")
    checkout.write({"check": "half done", "untracked": "2"})
    before = checkout.snapshot()
    loop = await watch(*CHECK, target="mine", GIT_DIR=str(checkout.path / ".git"))
    assert loop.state.summary.startswith("1 passing")
    culprit = repo.commit("Round the totals", BAD)
    (event,) = await news(loop)
    assert event.data["commit"] == culprit
    assert checkout.snapshot() == before


async def test_a_quiet_turn_is_one_lookup_and_no_run(repo, watch, news, tmp_path):
    calls, spy = tmp_path / "calls", tmp_path / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho $1 >> {calls}\nexec {need("git")} "$@"\n')
    spy.chmod(0o755)
    path = f"{spy.parent}:{os.environ['PATH']}"
    loop = await watch("--run", f"echo run >> {calls}", target=repo.path.as_uri(), PATH=path)
    memory = loop.memory
    calls.unlink()
    assert await news(loop) == []
    assert (calls.read_text(), loop.memory) == ("ls-remote\n", memory)


async def test_the_default_branch_is_the_remotes(repo, checkout, watch):
    repo.git("switch", "-c", "develop")
    tip = repo.fill()
    assert (await watch(*CHECK, target="mine")).state.summary.endswith(tip[:7])


async def test_with_no_remote_it_stays_on_main_when_the_user_does_not(repo, watch, news):
    loop = await watch(*CHECK)
    summary = loop.state.summary
    repo.git("switch", "-c", "experiment")
    repo.commit("Try something", BAD)
    assert (await news(loop), loop.state.summary) == ([], summary)


async def test_a_wrong_branch_suggests_the_nearest(rig, repo, watch):
    await watch(*CHECK, "--branch", "mainn")
    (event,) = rig.take()
    assert (event.type, "main?" in event.proposal) == ("blind", True)


async def test_an_unreachable_remote_is_told_once_and_loses_nothing(rig, repo, checkout, watch):
    loop = await watch(*CHECK, target="mine")
    checkout.git("remote", "set-url", "origin", f"http://me:hunter22@127.0.0.1:{free_port()}/s")
    culprit = repo.commit("Round the totals", BAD)
    await rig.turns(loop, 6)
    (event,) = rig.take()
    assert (event.type, "connection refused" in event.title) == ("blind", True)
    assert "hunter22" not in repr(event)
    checkout.git("remote", "set-url", "origin", "../shop")
    await rig.turns(loop)
    sighted, failing = rig.take()
    assert (sighted.type, failing.data["commit"]) == ("sighted", culprit)


async def test_a_remote_that_wants_a_password_gets_no_prompt(rig, watch, make_web, tmp_path):
    web = make_web(reply=Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="s"'}))
    asker = tmp_path / "asker"
    asker.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    asker.chmod(0o755)
    await watch(target=web.url, GIT_ASKPASS=str(asker), SSH_ASKPASS=str(asker))
    (event,) = rig.take()
    assert "git has no access" in event.title
    assert not (tmp_path / "asked").exists()


async def test_a_lost_or_damaged_clone_is_made_again(rig, repo, watch, news):
    loop = await watch(*CHECK)
    shutil.rmtree(loop.context.workdir)
    repo.fill()
    assert await news(loop) == []
    (loop.context.workdir / "clone/.git/index").write_text("damaged")
    culprit = repo.commit("Round the totals", BAD)
    await rig.turns(loop, 2)
    assert [event.data["commit"] for event in rig.take()] == [culprit]


async def test_a_folder_of_a_checkout_is_tested_there_with_its_submodules(repo, watch, tmp_path):
    Repo(tmp_path / "library", GOOD)
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "api/library")
    repo.git("config", "protocol.file.allow", "always")
    repo.commit("Use the library", {"api/check": "sh library/check\n"} | BAD)
    assert (await watch(*CHECK, target="shop/api")).state.summary.startswith("1 passing")


async def test_credentials_are_withheld_unless_named_and_never_shown(repo, watch, news):
    variables = {"API_TOKEN": "first-secret", "DB_PASSWORD": "second-secret", "COLOUR": "blue"}
    loop = await watch(*CHECK, "--env", "DB_PASSWORD", "--env", "SIZE=3", **variables)
    repo.commit("Print", {"check": 'echo "[$API_TOKEN|$DB_PASSWORD|$COLOUR|$SIZE]"; exit 1'})
    (event,) = await news(loop)
    assert "[|${DB_PASSWORD}|blue|3]" in event.full_detail()
    assert b"second-secret" not in loop.packed_memory()


async def test_a_broken_set_up_is_blamed_like_a_test(repo, watch, news):
    loop = await watch("--setup", "sh check && touch built", "--run", "test -e built")
    culprit = repo.commit("Round the totals", BAD)
    repo.fill()
    (event,) = await news(loop)
    assert (event.data["commit"], "The set-up exited" in event.full_detail()) == (culprit, True)


async def test_a_missing_command_is_no_baseline(rig, repo, watch):
    await watch("--run", "no-such-runner")
    (event,) = rig.take()
    assert (event.type, "not found" in event.proposal) == ("blind", True)


async def test_the_timeout_stops_a_run(rig, repo, watch):
    await watch("--run", "sleep 600", "--timeout", "200ms")
    (event,) = rig.take()
    assert (event.type, "timeout" in event.title) == ("blind", True)


async def test_a_long_run_shows_progress_is_nice_and_can_be_cancelled(rig, repo, tmp_path):
    pid = tmp_path / "pid"
    loop = rig.launch(["1h", "tests", "shop", "--run", f"echo $$ > {pid}; exec sleep 600"])
    rig.clock.ring_next(rig.clock.monotonic())
    running = int(await soon(lambda: pid.exists() and pid.read_text()))
    assert loop.progress.startswith("testing")
    assert os.getpriority(os.PRIO_PROCESS, running) >= 15
    await rig.act("cancel", loop)
    await soon(lambda: not alive(running))


async def test_junit_reports_give_each_test_and_a_stale_one_is_no_result(repo, watch, news):
    report = '<testsuite><testcase name="a"/><testcase name="b">{}</testcase></testsuite>'
    repo.commit("Report", {"check": f"echo '{report.format('')}' > out.xml"})
    loop = await watch(*CHECK, "--junit", "*.xml")
    culprit = repo.commit("Fail", {"check": f"echo '{report.format('<error/>')}' > out.xml"})
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["tests"]) == (culprit, ["b"])
    repo.commit("Commit a report", GOOD | {"out.xml": report.format("")})
    assert [event.type for event in await news(loop)] == ["blind"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tests nowhere", "is not a folder"),
        ("tests .", "not in a git checkout"),
        ("tests shop --env API_TOKEN=abc", "would store a secret"),
        ("tests shop --branch 'a b'", "not the name of a branch"),
    ],
)
async def test_a_wrong_line_says_what_to_do(rig, repo, line, words):
    with pytest.raises(UsageError, match=words):
        rig.spec(line)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"tests/test_a.py": ""}, "`pytest`"),
        ({"go.mod": ""}, "`go test ./...`"),
        ({"Cargo.toml": ""}, "`cargo test --workspace`"),
        ({"pom.xml": "", "mvnw": ""}, "`./mvnw -B test`"),
        ({"package.json": '\ufeff{"scripts": {"test": "jest --silent"}}'}, "`jest --silent` (jest"),
        ({"package.json": '{"devDependencies": {"vitest": "3"}}', "yarn.lock": ""}, "yarn install"),
        ({"package.json": '{"scripts": {"test": "tape"}}'}, "`npm test` (a result for each"),
        ({"package.json": "[", "a.test.js": ""}, "`node --test`"),
        ({}, "none found"),
    ],
)
async def test_the_confirmation_shows_the_detected_runner(rig, repo, files, words):
    repo.write(files)
    warning, choice = notes(rig.spec("tests shop"))
    assert "will run the code" in warning
    assert words in choice
