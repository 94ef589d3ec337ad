import os
import subprocess

from tests.support.system import need

_ENV = {
    "GIT_AUTHOR_NAME": "Ada Byron",
    "GIT_AUTHOR_EMAIL": "ada@example.com",
    "GIT_COMMITTER_NAME": "Ada Byron",
    "GIT_COMMITTER_EMAIL": "ada@example.com",
    "GIT_CONFIG_GLOBAL": os.devnull,
}
CALC = "def add(a, b):\n    return a + b\n"
WORDS = "def shout(text):\n    return text.upper()\n"


def case(module, name, check):
    """A test file that both pytest and unittest run. The assertion is on line 6."""
    return (
        f"import os, unittest\nimport {module}\n\nclass T(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        {check}\n"
    )


PYTHON_PROJECT = {
    "calc.py": CALC,
    "words.py": WORDS,
    "test_calc.py": case("calc", "add", "assert calc.add(2, 3) == 5"),
    "test_words.py": case("words", "shout", "assert words.shout('a') == 'A'"),
}


class Repo:
    """A real git repository on the branch main."""

    def __init__(self, path, files=None):
        self.path = path
        self._fillers = 0
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        if files:
            self.commit("Start", files)

    def git(self, *arguments):
        command = [need("git"), *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.path, env=os.environ | _ENV, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None removes a file."""
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)

    def commit(self, subject, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def fill(self, commits=1):
        """Commits that break nothing."""
        for _ in range(commits):
            self._fillers += 1
            last = self.commit("Add a note", {f"notes/{self._fillers}.txt": "note\n"})
        return last

    def snapshot(self):
        """Every file and folder, .git included, with its content and time."""
        return {
            path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in self.path.rglob("*")
        }
