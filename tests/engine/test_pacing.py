import random
import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.pacing import paces, replay
from ronde.engine.timing import pacing
from ronde.engine.timing.learning import learn
from ronde.model.rhythm import Rhythm
from ronde.model.times import DAY, HOUR, MINUTE
from ronde.spec.cadence import Cadence
from tests.support.clock import START

pytestmark = pytest.mark.usefixtures("scripted")


async def change_at(rig, loop, at):
    await rig.advance(at - rig.clock.now())
    loop.watch.value = str(at)


def next_local(hour, after):
    return time.mktime((*time.localtime(after + DAY)[:3], hour, 0, 0, 0, 0, -1))


async def test_the_wait_grows_to_its_bound_when_calm_and_shrinks_on_a_change(rig):
    loop = await rig.start("scripted x --min 1s --max 1m")
    assert (loop.wait, loop.why) == (1, "first look")
    await rig.advance(3 * HOUR)
    waits = [round(later - earlier) for earlier, later in pairwise(loop.watch.looks)]
    assert waits == sorted(waits)
    assert (loop.wait, loop.why) == (60, "no news so far")

    loop.watch.value = "new"
    await rig.turns(loop)
    assert (loop.wait, loop.why) == (1, "it just changed")
    await rig.turns(loop)
    assert (loop.wait < 10, loop.why) == (True, "changed 1s ago, and more may follow")


async def test_it_learns_the_time_of_day_and_keeps_that_across_a_restart(make_rig):
    rig = await make_rig()
    rig.engine.jumps.stop()  # two weeks of its seconds would take long
    rig.engine.jumps.check = lambda: None
    loop = await rig.start("scripted x --expires never")
    dice = random.Random(1)
    for _ in range(14):
        for at in sorted(next_local(7, rig.clock.now()) + dice.uniform(0, 4 * HOUR) for _ in "ab"):
            await change_at(rig, loop, at)
    await rig.advance(HOUR)
    value = loop.watch.value
    await rig.close()
    rig = await make_rig(clock=rig.clock)
    rig.engine.jumps.stop()
    rig.engine.jumps.check = lambda: None
    loop = rig.launch("scripted x --expires never")
    loop.watch.value = value
    paces = []
    for hour in (2, 9):
        await rig.advance(next_local(hour, rig.clock.now()) - rig.clock.now())
        paces.append((loop.wait, loop.why))
    (night, why_night), (morning, why_morning) = paces
    assert (why_night, why_morning) == ("rarely changes at night", "usually changes in the morning")
    assert morning < night / 2


async def test_the_benchmark_replays_what_the_engine_does(rig):
    changes = [START + minutes * MINUTE for minutes in (50, 53, 58, 200, 201)]
    loop = await rig.start("scripted x")
    for at in changes:
        await change_at(rig, loop, at)
    await rig.advance(HOUR)
    looks = [at for at, _ in paces(changes, START)]
    assert loop.watch.looks == pytest.approx(looks[: len(loop.watch.looks)], abs=0.01)


def test_it_beats_a_fixed_interval_on_bursts_and_loses_little_on_changes_at_random():
    dice = random.Random(1)
    lone = sorted(START + dice.uniform(0, 70 * DAY) for _ in range(700))
    bursts = sorted(at + dice.expovariate(1 / 900) for at in lone[::10] for _ in range(8))
    (ours, fixed), (ours_lone, fixed_lone) = replay(bursts), replay(lone)
    assert (ours / fixed < 0.7, ours_lone / fixed_lone < 1.1) == (True, True)


@pytest.mark.parametrize(
    ("gap", "first", "chance", "reason"),
    [
        (HOUR, 0, 0.5, "usually changes on the hour"),
        (HOUR, 20 * MINUTE, 0.5, "usually changes at about 20 past"),
        (DAY, 6.5 * HOUR, 1, "usually changes at about 06:30"),
        (97 * MINUTE, 0, 1, "changes about every 1h"),
    ],
)
def test_it_finds_a_schedule_and_names_it(gap, first, chance, reason):
    dice = random.Random(1)
    start = next_local(0, START) + first
    turns = (start + number * gap for number in range(int(6.9 * DAY / gap) + 1))
    changes = [at + dice.uniform(0, 30) for at in turns if dice.random() < chance]
    ours, fixed = replay(changes)
    assert ours / fixed < 0.6
    assert [pace.why for _, pace in paces(changes, start) if "just" not in pace.why][-1] == reason


def test_it_lets_go_of_a_schedule_that_has_ended():
    dice = random.Random(1)
    hourly = [START + number * HOUR for number in range(72)]
    anyhow = sorted(START + dice.uniform(3 * DAY, 7 * DAY) for _ in range(96))
    looks = [at for at, _ in paces(hourly + anyhow, START)]
    delays = [min(look for look in looks if look > at) - at for at in anyhow[24:]]
    assert sum(delays) / len(delays) < 4 * MINUTE


@given(
    st.lists(st.floats(1, 86400), min_size=2, max_size=2).map(sorted),
    st.lists(st.tuples(st.floats(-1e5, 1e8), st.booleans()), max_size=30),
)
def test_a_wait_stays_in_bounds_and_has_a_reason_whatever_the_clock_does(bounds, looks):
    cadence = Cadence("adaptive", *bounds, adaptive=True)
    rhythm, now, changed_at = Rhythm(), START, None
    for elapsed, changed in looks:
        now += elapsed
        changed_at = now if changed else changed_at
        rhythm = learn(rhythm, cadence.low, now, changed=changed)
        pace = pacing.adaptive(cadence, rhythm, now, changed_at=changed_at)
        assert bounds[0] <= pace.wait <= bounds[1]
        assert pace.why
