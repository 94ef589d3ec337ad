"""False and missed notices on noisy pages: ronde beside urlwatch with html2text, on defaults.

Usage: python -m benchmarks.noise [SEED]

Each page is served twice: one copy is never edited, the other is edited before one round. A notice
in that round is right, and its absence is a miss. Any other notice after the first round is false.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks import peers
from benchmarks.noise_pages import PAGES, Visit

ROUNDS = 10  # after the first
EDITED_IN = 5
COPIES = {f"{n}-{copy}": name for n, name in enumerate(PAGES) for copy in ("plain", "edited")}

Round = Callable[[], set[str]]  # runs a tool once, and gives the copies that it spoke of


@dataclass
class Score:
    """By page."""

    false: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seed = seed
        self.round = 0
        self.requests: Counter[str] = Counter()


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        server, copy = self.server, self.path.rpartition("/")[2]
        server.requests[self.path] += 1
        number = server.requests[self.path]
        edited = copy.endswith("edited") and server.round >= EDITED_IN
        rng = random.Random(f"{server.seed} {copy} {number}")
        body = PAGES[COPIES[copy]](Visit(edited, server.round, number, rng)).encode()
        media = "application/json" if body.startswith(b"{") else "text/html"
        self.send_response(200)
        self.send_header("Content-Type", f"{media}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _run(command: list[object], folder: Path) -> str:
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": folder, "RONDE_HOME": folder}
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def _ronde(url: str, folder: Path) -> Round:
    loop = '[[loop]]\nname = "{0}"\nkind = "page"\ntarget = "{1}/ronde/{0}"\n'
    (folder / "loops.toml").write_text("".join(loop.format(copy, url) for copy in COPIES))
    command = [
        sys.executable,
        "-m",
        "ronde",
        "run",
        "--once",
        "--json",
        "-f",
        folder / "loops.toml",
    ]
    return lambda: {json.loads(line)["loop"] for line in _run(command, folder).splitlines()}


def _urlwatch(url: str, folder: Path) -> Round:
    jobs = ({"url": f"{url}/urlwatch/{copy}", "filter": ["html2text"]} for copy in COPIES)
    (folder / "jobs.yaml").write_text("\n---\n".join(map(json.dumps, jobs)))
    command = [peers.urlwatch(), "--urls", folder / "jobs.yaml", "--cache", folder / "cache.db"]
    return lambda: set(re.findall(r"CHANGED: \S+/urlwatch/([\w-]+)", _run(command, folder)))


def measure(seed: int = 1) -> dict[str, Score]:
    """The score of "ronde" and of "urlwatch"."""
    with _Server(seed) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        tools = {"ronde": _ronde(url, Path(folder)), "urlwatch": _urlwatch(url, Path(folder))}
        scores = {tool: Score() for tool in tools}
        for number in range(ROUNDS + 1):
            server.round, began = number, time.monotonic()
            due = {copy for copy in COPIES if copy.endswith("edited") and number == EDITED_IN}
            for tool, take_round in tools.items():
                told = take_round()
                if number:
                    scores[tool].false.update(COPIES[copy] for copy in told - due)
                    scores[tool].missed.update(COPIES[copy] for copy in due - told)
            time.sleep(max(0, began + 1.1 - time.monotonic()))  # the pages' clocks must move
        server.shutdown()
    return scores


def main() -> None:
    scores = measure(*map(int, sys.argv[1:2]))
    columns = [counts for score in scores.values() for counts in (score.false, score.missed)]
    print(f"{len(PAGES)} pages, {len(COPIES) * ROUNDS} looks, {len(PAGES)} real edits\n")
    print("| Noise | ronde: false | missed | urlwatch: false | missed |\n|---|---|---|---|---|")
    for name in PAGES:
        print(f"| {name} | {' | '.join(str(counts[name]) for counts in columns)} |")
    print(f"| **all** | {' | '.join(str(counts.total()) for counts in columns)} |")


if __name__ == "__main__":
    main()
