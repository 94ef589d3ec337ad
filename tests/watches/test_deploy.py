import itertools
import subprocess

import pytest

from ronde.model.errors import UsageError
from tests.support.nginx import Nginx
from tests.support.system import need
from tests.support.web import Reply

OLD, NEW = "3b1e07d", "4f2a9c1"


def serving(version):
    """An app whose answers differ in all but the version, as real ones do."""
    ticks = itertools.count()
    return lambda _: {"status": "ok", "build": {"sha": version}, "uptime": next(ticks)}


class Fleet:
    """nginx in front of two app servers."""

    def __init__(self, nginx, apps):
        self.url, self.apps = nginx.url, apps

    def serve(self, *replies):
        for app, reply in zip(self.apps, itertools.cycle(replies)):
            app.reply = serving(reply) if isinstance(reply, str) else reply

    def crash(self):
        for app in self.apps:
            app.stop()

    def restart(self, version):
        self.serve(version)
        for app in self.apps:
            app.start()


@pytest.fixture
def fleet(make_web, tmp_path):
    apps = [make_web(reply=serving(OLD)) for _ in range(2)]
    servers = "".join(f"server 127.0.0.1:{app.port} max_fails=0;" for app in apps)
    server = "location / { proxy_pass http://apps; }"
    with Nginx(tmp_path, server, f"upstream apps {{ {servers} }}") as nginx:
        yield Fleet(nginx, apps)


def line(site, options=f"--expect {NEW}"):
    return f"deploy {site.url} --name shop {options}"


def titles(events):
    return [event.title for event in events]


def verdict(rig):
    (ended,) = [event for event in rig.events if event.type == "ended"]
    return ended.data["verdict"], ended.data["reason"]


async def test_clean_rollout(rig, fleet):
    loop = await rig.start(line(fleet, f"--expect {NEW} --soak 20s"))
    await rig.advance(5)
    assert (rig.take(), loop.state.summary) == ([], f"waiting for {NEW} · {OLD} answers")

    fleet.serve(NEW, OLD)
    await rig.advance(5)
    assert loop.state.summary == f"rolling · 50% on {NEW}"
    fleet.serve(NEW)
    await rig.advance(15)
    assert loop.state.summary.startswith(f"live · {NEW} · soaking")
    await rig.advance(10)

    rolling, live, ended = events = rig.take()
    assert titles(events) == [
        f"shop is rolling out {OLD} → {NEW}",
        f"shop is live: {OLD} → {NEW}",
        f"shop: {NEW} is good",
    ]
    assert rolling.thread == live.thread == ended.thread
    assert (verdict(rig), ended.notice, ended.data["downtime"]) == (("good", "done"), True, 0)
    assert "ms before" in ended.detail
    assert "ms after" in ended.detail
    assert f"first answer from {NEW}" in ended.sections[0].text
    assert ended.offer == f"site {fleet.url} --name shop"


async def test_slow_rollout_is_not_good_while_an_old_replica_answers(rig, fleet):
    loop = await rig.start(line(fleet, f"--expect {NEW} --soak 2s"))
    fleet.serve(NEW, OLD)
    await rig.advance(60)
    assert (rig.take_types(), loop.live) == (["changed"], True)
    fleet.serve(NEW)
    await rig.advance(10)
    assert verdict(rig) == ("good", "done")


async def test_a_rollout_that_never_finishes_fails_at_the_deadline(rig, fleet):
    await rig.start(line(fleet, f"--expect {NEW} --soak 2s --deadline 10s"))
    fleet.serve(NEW, OLD)
    await rig.advance(12)
    assert verdict(rig) == ("failing", "failed")
    assert f"{OLD} still gives 50% of the answers" in rig.take()[-2].detail


async def test_brief_errors_during_the_restart_are_counted(rig, fleet):
    await rig.start(line(fleet, f"--expect {NEW} --soak 5s"))
    fleet.crash()
    await rig.advance(6.5)
    fleet.restart(NEW)
    await rig.advance(10)
    live, ended = rig.take()
    assert (live.data["phase"], verdict(rig)) == ("live", ("good", "done"))
    assert (ended.data["downtime"], ended.data["errors"]) == (6, 36)
    assert "Downtime 6s · 36 failed answers" in ended.detail


async def test_one_bad_replica(rig, fleet):
    await rig.start(line(fleet, f"--expect {NEW} --soak 2s"))
    fleet.serve(NEW, 500)
    await rig.advance(15)
    *_, failing, ended = rig.take()
    assert verdict(rig) == ("failing", "failed")
    assert failing.title == f"shop: {NEW} is failing: 500 Internal Server Error"
    assert "33 of 65 answers" in failing.detail
    assert (failing.notice, ended.notice, ended.thread) == (True, False, failing.thread)


async def test_crash_during_the_soak(rig, fleet):
    await rig.start(line(fleet))
    fleet.serve(NEW)
    await rig.advance(30)
    fleet.crash()
    await rig.advance(10)
    failing = rig.take()[-2]
    assert verdict(rig) == ("failing", "failed")
    assert failing.title == f"shop: {NEW} is failing: 502 Bad Gateway"
    assert failing.detail.startswith("Every answer has failed for 5s during the soak.")


async def test_rollback(rig, fleet):
    await rig.start(line(fleet))
    fleet.serve(NEW)
    await rig.advance(10)
    fleet.serve(OLD)
    await rig.advance(10)
    assert verdict(rig) == ("rolled back", "failed")
    assert rig.take()[-2].title == f"shop: {NEW} was rolled back to {OLD}"


async def test_version_never_arrives(rig, fleet):
    loop = await rig.start(line(fleet, f"--expect {NEW} --deadline 30s"))
    await rig.advance(10)
    quiet = loop.memory
    await rig.advance(19)
    assert (rig.take(), loop.memory) == ([], quiet)
    await rig.advance(1)
    assert verdict(rig) == ("never arrived", "failed")
    assert rig.take()[0].title == f"shop: {NEW} never arrived"


async def test_loop_started_after_the_release(rig, fleet):
    fleet.serve(NEW)
    await rig.start(line(fleet, f"--expect {NEW} --soak 5s"))
    await rig.advance(5)
    assert titles(rig.take()) == [f"shop: {NEW} is good"]


async def test_with_no_version_named_a_healthy_site_ends_at_the_deadline(rig, fleet):
    await rig.start(line(fleet, "--soak 2s --deadline 20s"))
    await rig.advance(19)
    assert rig.take() == []
    await rig.advance(1)
    assert titles(rig.take()) == ["shop: healthy, no version change seen"]
    assert verdict(rig) == ("unchanged", "done")
