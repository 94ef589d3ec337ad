"""How soon ronde tells, on an injected clock.

Usage: python -m benchmarks.pacing --traces FILE

FILE is a JSON object of names, each with the sorted Unix times of its changes. Each trace is cut
into 7-day loops that start with no memory and wait 1m to 1h. Its ratio is the mean delay until a
change is seen, over that of one fixed interval with as many looks in all.
"""

import argparse
import asyncio
import json
import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.stage import Row, Stage
from ronde.engine.timing import pacing
from ronde.engine.timing.learning import learn
from ronde.model.judgement import Pace
from ronde.model.rhythm import Rhythm
from ronde.model.times import DAY, HOUR, MINUTE
from ronde.spec.cadence import LIFETIME, Cadence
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


def paces(changes: list[float], start: float) -> Iterator[tuple[float, Pace]]:
    """One loop's looks, by the two steps that the scheduler takes after each."""
    cadence = Cadence("adaptive", MINUTE, HOUR, adaptive=True)
    rhythm, changed_at, seen, now = Rhythm(), None, 0, start
    while True:
        before, seen = seen, bisect_left(changes, now)
        changed_at = now if seen > before else changed_at
        rhythm = learn(rhythm, cadence.low, now, changed=seen > before)
        pace = pacing.adaptive(cadence, rhythm, now, changed_at=changed_at)
        yield now, pace
        if now >= start + LIFETIME:
            return
        now += pace.wait


def replay(changes: list[float]) -> tuple[float, float]:
    """The mean delay of adaptive loops, and that of a fixed one with as many looks."""
    delays, looked, watched = [], 0, 0.0
    start = changes[0]
    while start <= changes[-1]:
        own = changes[bisect_left(changes, start) : bisect_left(changes, start + LIFETIME)]
        looks = [at for at, _ in paces(own, start)]
        delays += [looks[bisect_right(looks, at)] - at for at in own]
        looked += len(looks) - 1
        watched += looks[-1] - start
        start += LIFETIME
    return mean(delays), watched / looked / 2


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
    yield asyncio.run(_model_calls(stage))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--traces", type=Path, required=True)
    ratios = {}
    for name, changes in json.loads(parser.parse_args().traces.read_text()).items():
        ours, fixed = replay(sorted(changes))
        ratios[name] = round(ours / fixed, 3)
        print(f"{name}: {ours:.0f} s, beside {fixed:.0f} s at a fixed {2 * fixed:.0f} s")
    print(f"median {median(ratios.values()):.2f}, worst {max(ratios.values()):.2f}")
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
