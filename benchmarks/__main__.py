"""Prints the table of docs/performance.md. Linux only; needs nginx.

Usage: python -m benchmarks [SECTION ...]
"""

import os
import shutil
import subprocess
import sys

from benchmarks import looks, pacing, peers, terminal
from benchmarks.stage import open_stage

SECTIONS = {
    section.__name__: section
    for section in (
        looks.paced,
        looks.once,
        looks.tls,
        terminal.start,
        terminal.idle,
        terminal.keys,
        looks.crowd,
        pacing.telling,
    )
}
_ISOLATED = "RONDE_BENCHMARK_ISOLATED"


def keep_to_loopback() -> None:
    """Run again in a network namespace, where one can be had, so that no peer calls home."""
    enter = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    if _ISOLATED in os.environ or not shutil.which("unshare"):
        return
    if subprocess.run([*enter, "true"], capture_output=True).returncode == 0:
        os.execvpe("unshare", [*enter, *sys.orig_argv], os.environ | {_ISOLATED: "1"})


def main() -> None:
    chosen = sys.argv[1:] or list(SECTIONS)
    if not set(chosen) <= set(SECTIONS):
        sys.exit(f"{__doc__}\nSections: {' '.join(SECTIONS)}")
    for install in (peers.urlwatch, peers.changedetection, peers.blackbox):
        install()
    keep_to_loopback()
    print("| What | ronde | Beside | Ratio | Target |\n|---|---|---|---|---|")
    with open_stage() as stage:
        for name in chosen:
            for row in SECTIONS[name](stage):
                print(row, flush=True)


main()
