"""How soon ronde tells, on an injected clock, with the real engine and real requests."""

import asyncio
import random
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from statistics import mean

from benchmarks.stage import Row, Stage
from ronde.model.times import DAY, HOUR, MINUTE
from tests.support.rig import Rig
from tests.support.web import WebServer


async def _outages(stage: Stage) -> Row:
    rng, web, rig = random.Random(1), WebServer(), Rig(stage.new_home())
    await rig.engine.open()
    await rig.start(f"1m {web.url}")
    delays, phases = [], list(range(60))
    rng.shuffle(phases)
    for phase in phases:
        await rig.advance(20 * MINUTE - rig.clock.monotonic() % MINUTE + phase + 0.5)
        web.reply, began = 502, rig.clock.now()
        await rig.advance(90)
        delays.append(rig.take()[0].at - began)
        web.reply = 200
        await rig.advance(MINUTE)
        assert rig.take_types() == ["recovered"]
    for _ in range(200):
        blip = iter([502])
        web.reply = lambda request, blip=blip: next(blip, 200)
        await rig.advance(rng.randint(2, 5) * MINUTE)
    alarms = len(rig.take())
    await rig.close()
    web.stop()
    remark = f"{alarms} alarms in 200 blips"
    return Row(
        "Mean time to tell an outage at `1m`",
        mean(delays),
        "three failures in a row, computed",
        2.5 * MINUTE,
        "s",
        1 / 4,
        remark,
        not alarms,
    )


def _bursts(
    rng: random.Random, length: float, *, a_day: int, sizes: tuple[int, int], apart: float
) -> list[float]:
    changes, at = [], 0.0
    while (at := at + rng.expovariate(a_day / DAY)) < length:
        for _ in range(rng.randint(*sizes)):
            changes.append(at := at + rng.expovariate(1 / apart))
    return [at for at in changes if at < length]


def _at_random(rng: random.Random, length: float) -> list[float]:
    return sorted(rng.uniform(0, length) for _ in range(round(length / DAY * 12)))


TRACES = (
    ("in bursts", partial(_bursts, a_day=3, sizes=(5, 30), apart=2 * MINUTE), 1 / 2),
    ("in short, slow bursts", partial(_bursts, a_day=6, sizes=(3, 10), apart=5 * MINUTE), 1 / 2),
    ("at random", _at_random, None),
)


async def _adaptive(stage: Stage, trace, length: float = 14 * DAY) -> tuple[float, float]:
    """The mean delay of an adaptive loop, and that of a fixed one with as many looks."""
    changes, looks = trace(random.Random(2), length), []
    rig = Rig(stage.new_home())

    def reply(request):
        if not looks or looks[-1] < rig.clock.monotonic() - 10:  # not a confirming fetch
            looks.append(rig.clock.monotonic())
        return f"<p>Revision {bisect_left(changes, looks[-1])}</p>"

    web = WebServer(reply)
    await rig.engine.open()
    await rig.start(f"page {web.url} --expires never")
    await rig.advance(length + HOUR)
    await rig.close()
    web.stop()
    return mean(looks[bisect_left(looks, at)] - at for at in changes), (length + HOUR) / len(
        looks
    ) / 2


async def _model_calls(stage: Stage) -> Row:
    home, web = stage.new_home(), WebServer()
    rig = Rig(home)
    await rig.engine.open()
    await rig.start(["5m", web.url, "--agent", "exec:echo call >> calls; echo Restart it."])
    await rig.advance(DAY - 1)
    calls = home / "calls"
    quiet, turns = len(calls.read_text().split()) if calls.exists() else 0, len(web.requests)
    web.reply = 502
    await rig.advance(HOUR)
    await rig.close()
    web.stop()
    remark = f"an outage then made {len(calls.read_text().split()) - quiet}"
    return Row(
        "Model calls on a quiet day at `5m`", quiet, "one for each turn", turns, "calls", 0, remark
    )


def telling(stage: Stage) -> Iterator[Row]:
    yield asyncio.run(_outages(stage))
    for what, trace, target in TRACES:
        ours, fixed = asyncio.run(_adaptive(stage, trace))
        yield Row(
            f"Adaptive: mean delay for changes {what}",
            ours,
            "fixed, with as many looks",
            fixed,
            "s",
            target,
        )
    yield asyncio.run(_model_calls(stage))
