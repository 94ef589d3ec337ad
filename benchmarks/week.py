"""A simulated week of 200 mixed loops. Usage: python -m benchmarks.week [SEED]"""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.support.week import simulate

with tempfile.TemporaryDirectory() as folder:
    seed = int(sys.argv[1]) if sys.argv[1:] else 7
    outcome = asyncio.run(simulate(Path(folder), loops=200, days=7, seed=seed))
print(*outcome.faults, dict(outcome.counts), f"{len(outcome.faults)} faults", sep="\n")
sys.exit(bool(outcome.faults))
