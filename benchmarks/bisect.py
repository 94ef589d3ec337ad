"""Finding a culprit: ronde beside `git bisect run`, and the cost of large reports.

    python -m benchmarks.bisect [--stop-early] [-- PYTEST ARGUMENTS]
    python -m benchmarks.bisect --reports

The first plants a fault among 64 commits in a scratch clone of this repository. Both tools get the
same pytest command, which must include tests/watches/regressions/test_hands_off.py. git is told
that the tip is bad; ronde's time includes finding that out, confirming the culprit and trying its
revert.
"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from ronde.watches.tests.junit import read_reports
from ronde.watches.tests.memory import Memory, compare
from ronde.watches.tests.results import pack

ROOT = Path(__file__).parent.parent
COMMITS, CULPRIT = 64, 41
FILE = "src/ronde/watches/tests/remote.py"
RIGHT, WRONG = "if _DENIED.search(said)", "if _DENIED.match(said)"
IDENTITY = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]


def git(repo: Path, *arguments: str) -> str:
    command = ["git", *IDENTITY, "-c", "commit.gpgSign=false", *arguments]
    return subprocess.check_output(command, cwd=repo, text=True, stderr=subprocess.PIPE).strip()


def plant(repo: Path) -> str:
    """Every commit changes the same source file; one of them breaks it."""
    file = repo / FILE
    for number in range(1, COMMITS + 1):
        code = file.read_text()
        if RIGHT not in code and number == 1:
            sys.exit(f"{FILE} no longer holds {RIGHT}. Choose another fault.")
        file.write_text(code.replace(RIGHT, WRONG) if number == CULPRIT else f"{code}# {number}\n")
        git(repo, "commit", "-qam", f"Change {number}")
    return git(repo, "rev-parse", f"HEAD~{COMMITS - CULPRIT}")


def ronde_turn(repo: Path, pytest: list[str]) -> tuple[float, list[dict]]:
    line = ["tests", str(repo), "--run", shlex.join(pytest)]
    command = [sys.executable, "-m", "ronde", "run", "--once", "--json", "--verbose", *line]
    env = os.environ | {"RONDE_HOME": str(repo.parent / "home")}
    start = time.monotonic()
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stdout + done.stderr)
    return time.monotonic() - start, [json.loads(event) for event in done.stdout.splitlines()]


def git_bisect(repo: Path, pytest: list[str], limit: float | None) -> tuple[float, str]:
    """The commit is empty if it was stopped at `limit`."""
    git(repo, "bisect", "start", "--first-parent", "HEAD", f"HEAD~{COMMITS}")
    start = time.monotonic()
    bisect = subprocess.Popen(
        ["git", "bisect", "run", *pytest],
        cwd=repo,
        env=os.environ | {"PYTHONPATH": str(repo / "src")},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        bisect.wait(limit)
    except subprocess.TimeoutExpired:
        return time.monotonic() - start, ""
    finally:
        if bisect.poll() is None:
            os.killpg(bisect.pid, signal.SIGINT)
            bisect.wait()
    return time.monotonic() - start, git(repo, "rev-parse", "refs/bisect/bad")


def culprit(scratch: Path, selection: list[str], stop_early: bool) -> bool:
    repo = scratch / "ronde"
    git(scratch, "clone", "-q", "--no-hardlinks", str(ROOT), str(repo))
    git(repo, "remote", "remove", "origin")
    git(repo, "switch", "-qC", "main")
    pytest = [sys.executable, "-m", "pytest", "-q", *selection]
    seconds, events = ronde_turn(repo, pytest)
    print(f"baseline    {seconds:7.1f} s  {events[-1]['title']}", flush=True)
    planted = plant(repo)
    ours, events = ronde_turn(repo, pytest)
    named = [event["data"]["commit"] for event in events if event["type"] == "failing"]
    verdict = "the right commit" if named == [planted] else f"wrong: {named}"
    print(f"ronde       {ours:7.1f} s  {verdict}; {events[-1]['title']}", flush=True)
    theirs, found = git_bisect(repo, pytest, 2 * ours if stop_early else None)
    verdict = {planted: "the right commit", "": "stopped unfinished"}.get(found, "a wrong commit")
    print(f"git bisect  {theirs:7.1f} s  {verdict}")
    print(f"ratio       {ours / theirs:7.2f}{'' if found else ' at most'}")
    return named == [planted] and ours <= theirs / 2


def reports(scratch: Path) -> None:
    """Read a report in which one test in a thousand fails, compare it, and pack the baseline."""
    for size in (10_000, 100_000):
        report = scratch / f"{size}.xml"
        cases = [(f"tests.test_module_{number // 50}", f"test_{number}") for number in range(size)]
        failure = '<failure message="assert 1 == 2">tests/test_module.py:7</failure>'
        body = "".join(
            f'<testcase classname="{module}" name="{name}">{failure * (at % 1000 == 0)}</testcase>'
            for at, (module, name) in enumerate(cases)
        )
        report.write_text(f"<testsuite>{body}</testsuite>")
        memory = Memory(commit="base", passing=pack(map("::".join, cases)))
        seconds = []
        for _ in range(5):
            start = time.process_time()
            found = lost_tests(memory, report)
            seconds.append(time.process_time() - start)
        tracemalloc.start()
        lost_tests(memory, report)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{size:7,} tests  {min(seconds) * 1000:5.0f} ms CPU  {peak / 1e6:5.1f} MB at peak  "
            f"{len(memory.passing) / 1000:4.0f} kB stored  {found} regressions"
        )


def lost_tests(memory: Memory, report: Path) -> int:
    comparison = compare(memory, read_reports([report], report.parent))
    pack(comparison.passing)
    return len(comparison.suspects["base"])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--reports", action="store_true", help="measure large reports instead")
    parser.add_argument("--stop-early", action="store_true", help="stop git at twice ronde's time")
    parser.add_argument("pytest", nargs="*", help="more arguments for pytest, after --")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ronde-bisect-") as scratch:
        if options.reports:
            reports(Path(scratch))
            return 0
        return 0 if culprit(Path(scratch), options.pytest, options.stop_early) else 1


if __name__ == "__main__":
    sys.exit(main())
