"""`tests` on real repositories, beside each project's own command.

    python -m benchmarks.repositories MIRRORS COMMANDS {fresh,replay,reverse} [OWNER/NAME]...

MIRRORS holds a git repository for each project, at OWNER+NAME/repo. COMMANDS is a JSON file that
gives each project's own commands, from its CI file or its guide for contributors:

    {"owner/name": {"install": "npm install", "test": "npm test"}}

It runs those projects' code, so read them first. Each project gets one line of JSON.

fresh    The count of passing tests in a fresh clone, with no option.
replay   A turn for each of the last 50 commits. Each notice is checked with the own command.
reverse  A real fix is taken back at one of the last 16 commits. ronde's turn is timed beside
         `git bisect run` with the own test command. Both start with the tip installed. The search
         is what that turn takes more than a plain one, in which the tip's tests pass.
"""

import argparse
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.bisect import IDENTITY, git

RECENT = 16  # real commits among which the fix is undone
MOST_FIXES = 25  # that are tried, until the project's own tests show the reversal
TEST_FILE = re.compile(r"test|spec")
SOURCE_FILE = re.compile(r"\.(py|[cm]?[jt]s|go|rs|c|java)$")
INLINE_TESTS = re.compile(rb"(?m)^@@.*@@ mod tests.*\n([-+ \\].*\n)*")  # Rust's
# What each runner prints for its passing tests.
PASSING = (
    r"(?m)^(?:=+ |test result: \w+\. |Tests: +| +Tests +)?(?:\d+ \w+(?:,| \|) )*(\d+) passed",
    r"(?m)^ +(\d+) (?:passing|tests? passed)",
    r"(?m)^(?:#|ℹ) pass +(\d+)",
)


@dataclass(frozen=True)
class Run:
    """How a command ended, how long it took, and the CPU time of all its processes."""

    code: int
    output: str
    seconds: float
    cpu: float


def run(command: str | list[str], folder: Path, env: dict[str, str] | None = None) -> Run:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.monotonic()
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    output = re.sub(r"\x1b\[[\d;]*m", "", done.stdout)
    return Run(done.returncode, output, time.monotonic() - start, cpu)


def passing(output: str) -> int:
    for pattern in PASSING:
        if counts := re.findall(pattern, output):
            return sum(map(int, counts))
    if ran := re.search(r"(?m)^Ran (\d+) tests?.*\n\n(.*)", output):
        return int(ran[1]) - sum(map(int, re.findall(r"=(\d+)", ran[2])))
    return len(re.findall(r"(?m)^ *(--- PASS|✔ )", output))  # go, and AVA after a failure


class Project:
    """A remote whose branch can be moved, a fresh clone to watch, and one for the own command."""

    def __init__(self, mirror: Path, commands: dict[str, str], scratch: Path) -> None:
        self.commands = commands
        self.scratch = scratch
        self.remote = scratch / "remote.git"
        self.own = scratch / "own"
        git(scratch, "clone", "-q", "--bare", "--shared", str(mirror), str(self.remote))
        self.branch = git(self.remote, "symbolic-ref", "HEAD")
        self.history = git(self.remote, "rev-list", "--first-parent", "--reverse", "HEAD").split()
        git(scratch, "clone", "-q", "--shared", str(self.remote), "watched")
        git(scratch, "clone", "-q", "--shared", str(self.remote), "own")

    def turn(self, commit: str) -> tuple[list[dict], Run]:
        git(self.remote, "update-ref", self.branch, commit)
        options = ["--once", "--json", "--verbose", "--state", str(self.scratch / "state")]
        command = [sys.executable, "-m", "ronde", "run", *options, "tests", "."]
        done = run(command, self.scratch / "watched", {"RONDE_HOME": str(self.scratch / "home")})
        lines = [line for line in done.output.splitlines() if line.startswith("{")]
        if not lines:
            sys.exit(done.output)
        return [json.loads(line) for line in lines], done

    def own_run(self, commit: str, *, install: bool = True) -> Run:
        git(self.own, "checkout", "-q", "--force", "--detach", commit)
        if install:
            run(self.commands.get("install", "true"), self.own)
        return run(self.commands["test"], self.own)


def fresh(project: Project) -> dict:
    tip = project.history[-1]
    events, done = project.turn(tip)
    counted = re.search(r"([\d,]+) passing", " ".join(event["title"] for event in events))
    ours = int(counted[1].replace(",", "")) if counted else 0
    theirs = passing(project.own_run(tip).output)
    said = [] if ours and ours == theirs else events
    return {"tip": tip[:7], "ronde": ours, "own": theirs, "cpu": round(done.cpu, 1), "said": said}


def replay(project: Project, commits: int = 50) -> dict:
    history = project.history[-commits - 1 :]
    notices = []
    blind = 0
    is_blind = False
    for before, commit in zip([history[0], *history], history, strict=False):
        for event in project.turn(commit)[0]:
            is_blind = {"blind": True, "sighted": False}.get(event["type"], is_blind)
            if event["type"] in ("failing", "warning", "blind"):
                true = confirmed(project, event, before, commit)
                said = {"title": event["title"], "detail": "" if true else event["detail"]}
                notices.append({"at": commit[:7], "true": true, **said})
        blind += is_blind
    false = sum(not notice["true"] for notice in notices)
    return {"commits": len(history) - 1, "false": false, "blind": blind, "notices": notices}


def confirmed(project: Project, event: dict, before: str, commit: str) -> bool:
    """Whether the project's own command shows what the notice says."""
    now = project.own_run(commit)
    if event["type"] == "blind":
        return not passing(now.output)
    earlier = project.own_run(before)
    return passing(now.output) < passing(earlier.output) or (now.code != 0 and earlier.code == 0)


def reversals(project: Project, older: list[str]) -> Iterator[tuple[str, Path]]:
    """Each of these commits that changed both code and tests, and a patch that undoes its code.

    Then the same a hunk at a time, for code that has moved on too far for the whole.
    """
    patch = project.scratch / "patch"
    fixes = []
    for fix in reversed(older):
        files = git(project.own, "diff", "--name-only", f"{fix}^", fix).splitlines()
        code = [name for name in files if SOURCE_FILE.search(name) and not TEST_FILE.search(name)]
        if code:
            git(project.own, "diff", f"--output={patch}", fix, f"{fix}^", "--", *code)
            whole = patch.read_bytes()
            undoing = INLINE_TESTS.sub(b"", whole)
            if any(map(TEST_FILE.search, files)) or undoing != whole:
                fixes.append((fix, undoing, len(code)))
    wholes = [(fix, undoing) for fix, undoing, size in fixes if size <= 3]
    for fix, text in wholes + [(fix, one) for fix, undoing, _ in fixes for one in hunks(undoing)]:
        patch.write_bytes(text)
        yield fix, patch


def hunks(patch: bytes) -> Iterator[bytes]:
    for file in re.split(rb"(?m)^(?=diff --git )", patch)[1:]:
        header, *parts = re.split(rb"(?m)^(?=@@ )", file)
        yield from (header + part for part in parts)


def patched(project: Project, patch: Path, originals: list[str]) -> list[str]:
    """The commits again, each with the patch. None if that conflicts."""
    index = {"GIT_INDEX_FILE": str(project.scratch / "index")}
    commits = [f"{originals[0]}^"]
    for original in originals:
        edit = f"git read-tree {original} && git apply --cached -C1 {patch} && git write-tree"
        tree = run(edit, project.own, index)
        if tree.code:
            return []
        subject = git(project.own, "log", "-1", "--format=%s", original)
        make = ["commit-tree", tree.output.split()[-1], "-p", commits[-1], "-m", subject]
        commits.append(git(project.own, *make))
    return commits[1:]


def reverse(project: Project) -> dict:
    """If no fix can be undone among the last commits, it tries those before, then fewer."""
    last = len(project.history)
    spans = [
        (end, size) for size in (RECENT, RECENT // 2) for end in range(last, size + 1, -size)[:12]
    ]
    for end, size in spans:
        at = random.Random(project.history[-1]).randrange(size)
        good, *recent = project.history[end - size - 1 : end]
        if project.own_run(good).code or project.own_run(recent[-1]).code:
            continue
        fixes = reversals(project, project.history[1 : end - size + at])
        undone = ((fix, patched(project, patch, recent[at:])) for fix, patch in fixes)
        for fix, commits in islice((one for one in undone if one[1]), MOST_FIXES):
            runs = (project.own_run(one, install=False) for one in (commits[-1], commits[0]))
            if all(one.code and passing(one.output) for one in runs):  # it still builds
                return {
                    "fix": fix[:7],
                    "at": [at + 1, size],
                    **race(project, good, recent[-1], commits),
                }
    return {"fix": None}


def race(project: Project, good: str, real_tip: str, broken: list[str]) -> dict:
    culprit, tip = broken[0], broken[-1]
    git(project.own, "push", "-q", "origin", f"{tip}:refs/heads/reversed")
    project.turn(good)
    # A turn installs each new tip, search or no search. The state file then forgets that turn.
    state = project.scratch / "state"
    at_good = state.read_bytes()
    project.turn(real_tip)
    state.write_bytes(at_good)
    plain = project.turn(real_tip)[1]
    state.write_bytes(at_good)
    events, ours = project.turn(tip)
    named = [event["data"]["commit"] for event in events if event["type"] == "failing"]
    git(project.own, "bisect", "start", "--first-parent", tip, good)
    test = f"({project.commands['test']}); code=$?; git checkout -q .; [ $code = 0 ]"
    theirs = run(["git", *IDENTITY, "bisect", "run", "sh", "-c", test], project.own)
    return {
        "right": named == [culprit],
        "git_right": git(project.own, "rev-parse", "refs/bisect/bad") == culprit,
        "seconds": {"turn": ours.seconds, "plain turn": plain.seconds, "git": theirs.seconds},
        "turn_ratio": round(ours.seconds / theirs.seconds, 2),
        "search_ratio": round((ours.seconds - plain.seconds) / theirs.seconds, 2),
        "said": [event["title"] for event in events if event["type"] != "started"],
    }


def main() -> None:
    measures = {"fresh": fresh, "replay": replay, "reverse": reverse}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mirrors", type=Path)
    parser.add_argument("commands", type=Path)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*", help="only these projects")
    options = parser.parse_args()
    commands = json.loads(options.commands.read_text())
    for name in options.names or commands:
        mirror = options.mirrors.resolve() / name.replace("/", "+") / "repo"
        with tempfile.TemporaryDirectory(prefix="ronde-repositories-") as scratch:
            result = measures[options.measure](Project(mirror, commands[name], Path(scratch)))
        print(json.dumps({"name": name, **result}), flush=True)


if __name__ == "__main__":
    main()
