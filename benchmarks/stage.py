"""What every timing shares: nginx and its log, scratch homes, and ways to measure a process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import trustme

from benchmarks.pages import shop_page
from tests.support.nginx import Nginx
from tests.support.system import eventually, free_port

RONDE = Path(sys.executable).with_name("ronde")
PAGES = 200


@dataclass
class Row:
    what: str
    ours: float
    peer: str
    theirs: float
    unit: str
    target: float | None
    remark: str = ""
    also_holds: bool = True

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        if self.target is None:
            verdict = "none"
        else:
            met = ratio <= self.target and self.also_holds
            verdict = f"≤ {self.target:.3g}: {'met' if met else '**short**'}"
        ours = f"{_figure(self.ours)} {self.unit}" + (f"; {self.remark}" if self.remark else "")
        theirs = f"{self.peer}: {_figure(self.theirs)} {self.unit}"
        return f"| {self.what} | {ours} | {theirs} | {ratio:.2f} | {verdict} |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Hit:
    at: float
    url: str
    status: int
    size: int
    resumed: bool


@dataclass
class Cost:
    wall_ms: float
    cpu_ms: float
    output: str


def cpu_ms(pid: int) -> float:
    """Of all the threads of a live process, finer than the 10 ms of its tick counters."""
    clock = (~pid << 3) | 2  # what clock_getcpuclockid returns on Linux
    return time.clock_gettime(clock) * 1000


def peak_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def engine_of(home: Path) -> psutil.Process:
    return psutil.Process(int((home / "engine.lock").read_text().split()[0]))


class Stage:
    """nginx serves /plain/N and /noisy/N, with no validator, compression or TLS resumption."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.site = folder / "site"
        for variant in ("plain", "noisy"):
            (self.site / variant).mkdir(parents=True)
            for number in range(PAGES):
                page = shop_page(number, noisy=variant == "noisy")
                (self.site / variant / str(number)).write_text(page)
        (self.site / "health").write_text('{"status": "ok"}')
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "server.pem"
        )
        tls_port = free_port()
        self._log = folder / "hits.log"
        nginx = Nginx(
            folder,
            http="log_format hits "
            "'$msec $request_uri $status $body_bytes_sent $ssl_session_reused';",
            server=f"""
                listen 127.0.0.1:{tls_port} ssl backlog=4096; ssl_protocols TLSv1.3;
                ssl_certificate {folder}/server.pem; ssl_certificate_key {folder}/server.pem;
                ssl_session_tickets off; root {self.site}; access_log {self._log} hits;
                default_type text/html; charset utf-8; etag off; if_modified_since off;
                add_header Last-Modified ""; location /noisy/ {{ ssi on; }}
            """,
        )
        stack.enter_context(nginx)
        self.http, self.https = nginx.url, f"https://127.0.0.1:{tls_port}"

    def urls(self, variant: str, *, tls: bool = False) -> list[str]:
        return [f"{self.https if tls else self.http}/{variant}/{number}" for number in range(PAGES)]

    def hits(self) -> list[Hit]:
        lines = self._log.read_text().split("\n")[:-1]
        return [
            Hit(float(at), url, int(status), int(size), resumed == "r")
            for at, url, status, size, resumed in map(str.split, lines)
        ]

    def forget_hits(self) -> None:
        self._log.write_text("")

    def await_hits(self, count: int) -> None:
        deadline = time.monotonic() + 240
        while self._log.read_bytes().count(b"\n") < count:
            assert time.monotonic() < deadline, f"nginx never got {count} requests"
            time.sleep(0.1)

    def check_hits(self, expected: int | None = None, *, at_least_bytes: int = 99_000) -> int:
        """The number of requests, each of which must have been answered whole."""
        time.sleep(0.05)
        hits = self.hits()
        assert all(
            hit.status == 200 and hit.size >= at_least_bytes and not hit.resumed for hit in hits
        )
        assert expected in (None, len(hits)), f"expected {expected} requests, got {len(hits)}"
        return len(hits)

    def new_home(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def loop_file(self, loops: Sequence[dict]) -> Path:
        tables = (
            "[[loop]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in loop.items())
            for loop in loops
        )
        path = self.new_home() / "loops.toml"
        path.write_text("".join(tables))
        return path

    def env(self, home: Path) -> dict[str, str]:
        inherited = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        return inherited | {"HOME": str(home), "RONDE_HOME": str(home)}

    def run(
        self, argv: Sequence[object], home: Path, *, codes: Sequence[int] = (0,), **env: str
    ) -> Cost:
        started = time.perf_counter()
        with subprocess.Popen(
            list(map(str, argv)),
            env=self.env(home) | env,
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) in codes, output
        wall = time.perf_counter() - started
        return Cost(wall * 1000, (usage.ru_utime + usage.ru_stime) * 1000, output)

    @contextmanager
    def background(self, argv: Sequence[object], home: Path, **env: str) -> Iterator[int]:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(list(map(str, argv)), env=self.env(home) | env, **quiet)
        try:
            yield process.pid
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def kept(self, loops: Sequence[dict], home: Path) -> Iterator[int]:
        """ronde's engine, with these loops."""
        self.run([RONDE, "add", "-f", self.loop_file(loops)], home)
        engine = engine_of(home)
        try:
            yield engine.pid
        finally:
            self.run([RONDE, "stop"], home)
            eventually(lambda: not (home / "socket").exists())


@contextmanager
def open_stage() -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="ronde-bench-") as folder, ExitStack() as stack:
        yield Stage(Path(folder), stack)
