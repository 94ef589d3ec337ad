"""The private clone: the only place where ronde checks out, reverts or patches."""

import asyncio
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ronde.model.errors import CannotSee, Unreachable
from ronde.model.times import MINUTE
from ronde.process import Completed
from ronde.text.clean import one_line
from ronde.watches.tests.remote import NAME, Remote, Tip

_TIMEOUT = 30 * MINUTE  # the first fetch of a large repository
_TIP = "refs/heads/watched"
# They are slow to make, and hold no code of main's.
_KEPT = [f"--exclude={name}" for name in ("node_modules", ".venv", ".tox", ".nox")]
_SAMPLE = re.compile(
    r"(^|/)_*(tests?|testing|examples?|docs?|\w*fixtures?|_?vendor|node_modules)_*/"
)
_DIFF_BYTES = 2_000_000


class Commit(Struct, frozen=True):
    """One commit, as the log describes it."""

    hash: str
    author: str
    subject: str
    merge: bool

    @property
    def description(self) -> str:
        return f"{short(self.hash)} {self.subject} ({self.author})"


def short(commit: str) -> str:
    return commit[:7]


class Clone:
    """A loop's own clone of the watched repository."""

    def __init__(self, root: Path, remote: Remote) -> None:
        self.root = root
        self.remote = remote
        # Without the ceiling, git would turn to a repository above a damaged clone.
        self._git = remote.git(root, {"GIT_CEILING_DIRECTORIES": str(root.parent)})
        self._files: dict[str, str] | None = None
        self.commit = ""  # the last one that was checked out

    async def fetch(self, tip: Tip) -> str:
        """The commit that the branch is at, which may be newer than `tip`."""
        self.root.mkdir(parents=True, exist_ok=True)
        for pattern in ("*.lock", "refs/heads/*.lock"):  # left by a look that was cancelled
            for lock in (self.root / ".git").glob(pattern):
                lock.unlink()
        hashing = "sha1" if len(tip.commit) == 40 else "sha256"
        await self._output(
            "init", "-q", "--template=", "-b", "unused", f"--object-format={hashing}"
        )
        refspec = f"+refs/heads/{tip.branch}:{_TIP}"
        options = ["-q", "--force", "--update-shallow", "--no-write-fetch-head"]
        try:
            await self.remote.call(["fetch", *options, NAME, refspec], self.root, _TIMEOUT)
        except Unreachable:
            raise
        except CannotSee:
            await self._output("fsck", "--connectivity-only")  # the fault may be the clone's
            raise
        return (await self._output("rev-parse", _TIP)).strip()

    async def check_out(self, commit: str) -> None:
        self._files = None
        await self._output("checkout", "-q", "--force", "--detach", commit)
        self.commit = commit
        await self._output("clean", "-qffdx", *_KEPT)
        if (self.root / ".gitmodules").exists():
            # A relative submodule URL is resolved against origin.
            await self._run("-c", f"remote.origin.url={self.remote.url}", "submodule", "init")
            update = ["submodule", "update", "-q", "--init", "--recursive", "--force"]
            await self.remote.call(update, self.root, _TIMEOUT)
            await self._output("submodule", "foreach", "-q", "--recursive", "git clean -qffdx")

    async def resolve(self, revision: str) -> str:
        """Its hash, or nothing if the clone has no such commit."""
        done = await self._run("rev-parse", "-q", "--verify", f"{revision}^{{commit}}")
        return done.stdout.strip()

    async def is_ancestor(self, old: str, new: str) -> bool:
        return not (await self._run("merge-base", "--is-ancestor", old, new)).code

    async def first_parents(self, since: str, tip: str) -> list[str]:
        """The first-parent history of `tip` that `since` doesn't have, oldest first."""
        span = f"{since}..{tip}" if since else tip
        return (await self._output("rev-list", "--first-parent", "--reverse", span)).split()

    async def changed_files(self, commits: Sequence[str]) -> list[list[str]]:
        """For each commit, the files that differ from its first parent's."""
        options = ["--stdin", "--always", "-r", "--name-only", "--diff-merges=first-parent"]
        lines = "".join(f"{commit}\n" for commit in commits).encode()
        done = await self._run("diff-tree", *options, stdin=lines)
        changed: dict[str, list[str]] = {commit: [] for commit in commits}
        files: list[str] = []
        for line in done.stdout.splitlines():
            if line in changed:
                files = changed[line]
            else:
                files.append(line)
        return list(changed.values())

    async def commits(self, *revisions: str) -> list[Commit]:
        layout = "--format=%H%x1f%P%x1f%aN%x1f%s"
        log = await self._output("log", "-z", "--no-show-signature", layout, *revisions, "--")
        rows = (entry.split("\x1f", 3) for entry in log.split("\0") if entry)
        return [
            Commit(hash_, author, subject, merge=" " in parents)
            for hash_, parents, author, subject in rows
        ]

    async def diff(self, first: str, last: str) -> str:
        """What the commits from `first` to `last` changed on the branch; cut if it is huge."""
        before = await self.resolve(f"{first}^")
        before = before or (await self._output("hash-object", "-t", "tree", "--stdin")).strip()
        done = await self._git.run(
            "diff-tree", "-p", "-M", before, last, timeout=_TIMEOUT, limit=_DIFF_BYTES
        )
        return done.stdout

    async def files(self) -> dict[str, str]:
        """Each tracked file, with the hash of its content."""
        if self._files is None:
            entries = (await self._output("ls-files", "--stage", "-z")).split("\0")
            pairs = (entry.split("\t", 1) for entry in entries if entry)
            self._files = {name: stage.split()[1] for stage, name in pairs}
        return self._files

    async def projects(self, *manifests: str) -> list[Path]:
        """The folders that hold such a file, other than samples and copies of others' code."""
        names = (name for name in await self.files() if name.rpartition("/")[2] in manifests)
        return sorted({(self.root / name).parent for name in names if not _SAMPLE.search(name)})

    async def untracked(self) -> list[str]:
        """The files that the next checkout will remove."""
        listing = await self._output("ls-files", "--others", "-z", *_KEPT)
        return [name for name in listing.split("\0") if name and not name.endswith("/")]

    async def revert(self, commits: Sequence[str]) -> bool:
        """Undo these commits, given oldest first, in the files. False on a conflict."""
        self._files = None
        done = await self._run("revert", "--no-commit", "-m", "1", *reversed(commits))
        await self._run("revert", "--quit")
        return not done.code

    async def apply(self, patch: str, subfolder: Path) -> str:
        """Why the patch doesn't apply, or nothing. git refuses any path outside the files."""
        text = (patch.rstrip("\n") + "\n").encode(errors="replace")
        styles = [["-p1"], ["-p1", "--recount"], ["-p0", "--recount"]]
        if subfolder.parts:
            styles += [[*style, f"--directory={subfolder}"] for style in styles]
        complaint = ""
        self._files = None
        for style in styles:
            done = await self._run(
                "apply", "--index", "--ignore-whitespace", *style, "-", stdin=text
            )
            if not done.code:
                return ""
            complaint = complaint or one_line(done.stderr) or f"git apply exited {done.code}"
        return complaint

    async def _run(self, *arguments: str, stdin: bytes | None = None) -> Completed:
        return await self._git.run(*arguments, timeout=_TIMEOUT, stdin=stdin)

    async def _output(self, *arguments: str) -> str:
        """For a command that must succeed. If it fails, the clone is removed as damaged."""
        done = await self._run(*arguments)
        if done.code:
            await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)
            raise CannotSee(
                f"git {arguments[0]} failed in the private clone: {one_line(done.stderr)}",
                remedy="The next turn makes a new clone. Check that the disk has room.",
                transient=True,
            )
        return done.stdout
