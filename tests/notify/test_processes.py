"""The real command: restarts, exits, overlaps, crashes and a full disk."""

import resource
import signal
import sys
import threading
import time

import pytest

from benchmarks import crashes
from tests.support.system import eventually, free_port


def test_one_down_and_one_recovery_over_restarts(cli, web, hook):
    line = ("1s", web.url, "--notify", hook.url)
    web.reply = 503
    first = cli.start("run", *line)
    eventually(lambda: hook.taken)
    first.finish(signal.SIGTERM)
    second = cli.start("run", *line)
    second.until("started")
    second.finish(signal.SIGTERM)
    web.reply = 200
    third = cli.start("run", *line)
    third.until("recovered")
    third.finish(signal.SIGTERM)
    assert (first.types + second.types + third.types).count("failing") == 1
    assert hook.types == ["failing", "recovered"]


def test_what_a_failing_webhook_missed_comes_after_a_restart(cli, web, hook):
    web.reply = hook.answer = 503
    cli("add", "1s", web.url, "--notify", hook.url)
    eventually(lambda: hook.requests)
    cli("stop")
    eventually(lambda: not cli.engine())
    web.reply = hook.answer = 200
    cli("add", "1s", web.url, "--notify", hook.url)
    eventually(lambda: len(hook.taken) == 2)
    assert hook.types == ["failing", "recovered"]


def test_a_dead_webhook_neither_hangs_once_nor_shows_its_secret(cli, hook, tmp_path):
    hook.stop()
    address = hook.url.replace("//", "//me:hunter-two@") + "/hooks/plainword?key=query-word"
    line = ("run", "--once", "--json", "cmd", "false", "--notify", address)
    failed = cli(*line)
    assert (failed.code, failed.types) == (1, ["started", "failing", "warning"])
    assert failed.objects[-1]["detail"].startswith("1 notice kept for the next run.")
    kept = b"".join(path.read_bytes() for path in cli.home.rglob("*") if path.is_file())
    hook.start()
    assert (cli(*line).out, hook.types) == ("", ["failing"])
    everything = kept + (failed.out + failed.err).encode() + hook.requests[0].body
    assert not any(word in everything for word in (b"hunter-two", b"plainword", b"query-word"))


def test_wait_delivers_before_it_exits(cli, hook, tmp_path):
    answers = iter([503, 200])
    hook.answer = lambda _: next(answers)
    channels = ("--notify", hook.url, "--on-change", "sleep 1.2; cat > got")
    assert cli("wait", "remind", "in", "1ms", "tea", *channels).code == 0
    assert hook.taken[0]["title"] == "Reminder: tea"
    assert "Reminder: tea" in (tmp_path / "got").read_text()


def test_ctrl_c_does_not_wait_for_a_channel(cli, tmp_path):
    running = cli.start("run", "--once", "cmd", "false", "--on-change", "touch began; sleep 100")
    eventually((tmp_path / "began").exists)
    before = time.monotonic()
    assert running.finish(signal.SIGINT) == 130
    assert time.monotonic() - before < 20


def test_overlapping_once_runs_tell_a_change_once(cli, web, hook):
    line = ("--once", "page", web.url, "--notify", hook.url)
    cli("run", *line)
    web.requests.clear()
    release = threading.Event()
    web.reply = lambda _: release.wait(30) and "changed"
    runs = [cli.start("run", *line) for _ in range(2)]
    eventually(lambda: web.requests)
    time.sleep(0.5)  # time for the second to look too, if nothing held it back
    release.set()
    assert [run.finish() for run in runs] == [0, 0]
    assert runs[0].types + runs[1].types == hook.types == ["changed"]


def test_kills_lose_nothing():
    assert crashes.main(kills=10, seed=3)["notices"] >= 4 * crashes.AT_ONCE


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limit")
def test_on_a_full_disk_it_says_so_and_goes_on_telling(cli, web, hook):
    line = ("1s", "page", web.url, "--notify", hook.url)
    running = cli.start("run", *line)
    running.until("started")
    _, hard = resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (1, hard))
    web.reply = "one"
    assert "cannot save" in running.until("warning")["title"]
    web.reply = "two"
    running.until("changed", 2)
    eventually(lambda: hook.types == ["changed", "warning", "changed"])
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    running.finish(signal.SIGTERM)
    assert cli("run", "--once", *line).out == ""
    assert hook.types.count("changed") == 2


def test_notify_test_tries_each_channel_of_a_file_once(cli, hook, tmp_path):
    cli.configure(f'notify = "{hook.url}/default"')
    dead = f"http://127.0.0.1:{free_port()}/plainword"
    (tmp_path / "loops.toml").write_text(
        "".join(f'[[loop]]\nkind = "cmd"\ntarget = "touch ran{n}"\n' for n in range(3))
        + f'notify = ["{dead}", "${{UNSET}}"]\non-change = "cat > got"\n'
    )
    result = cli("notify-test", "-f", "loops.toml")
    marks = [line[0] for line in result.out.splitlines() if line[0] != " "]
    assert (result.code, marks, "plainword" in result.out) == (1, list("✔✖✖✔"), False)
    assert [message["data"] for message in hook.taken] == [{"test": True}]
    assert ((tmp_path / "got").exists(), list(tmp_path.glob("ran*"))) == (True, [])


def test_notify_test_takes_channels_or_a_line_and_never_posts_to_the_target(cli, web, hook):
    assert cli("notify-test", hook.url).code == 0
    assert cli("notify-test", "--notify", hook.url).code == 0
    assert cli("notify-test", web.url, "--notify", hook.url).code == 0
    assert (len(hook.taken), web.requests) == (3, [])
