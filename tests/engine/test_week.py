from tests.support.week import simulate


async def test_two_simulated_days_miss_nothing_and_tell_nothing_twice(tmp_path):
    outcome = await simulate(tmp_path, loops=8, days=2, seed=1)
    assert outcome.faults == []
    assert outcome.counts["told"] == outcome.counts["expected"] > 30
