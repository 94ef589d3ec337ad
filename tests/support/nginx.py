import os
import subprocess

from tests.support.system import eventually, free_port, listening, need


class Nginx:
    """A real nginx on loopback. `server` and `http` are added to those blocks."""

    def __init__(self, folder, server='location / { return 200 "ok"; }', http=""):
        self._program = need("nginx")
        self._folder = folder / "nginx"
        self._folder.mkdir(exist_ok=True)
        self._process = None
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self._folder / "nginx.conf").write_text(
            f"{'user root;' if os.geteuid() == 0 else ''} "
            "daemon off; master_process off; pid nginx.pid; events {} "
            f"http {{ access_log off; {temporary} {http} "
            f"server {{ listen 127.0.0.1:{self.port}; {server} }} }}"
        )

    def start(self):
        self._process = subprocess.Popen(
            [self._program, "-p", self._folder, "-c", "nginx.conf", "-e", "error.log"]
        )
        eventually(lambda: listening(self.port))

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
