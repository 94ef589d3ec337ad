"""Timings beside the peers. `python -m benchmarks` runs the table of docs/performance.md."""
