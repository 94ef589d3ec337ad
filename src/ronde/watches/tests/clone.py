"""The private clone: the only place where ronde checks out, reverts or patches."""

import asyncio
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ronde import process
from ronde.model.errors import CannotSee, Unreachable
from ronde.model.times import MINUTE
from ronde.text.clean import one_line
from ronde.watches.tests.remote import NAME, Remote, Tip

_TIMEOUT = 30 * MINUTE  # the first fetch of a large repository
_TIP = "refs/heads/watched"
_KEPT = ("node_modules", ".venv", ".tox", ".nox")  # slow to make, and they hold no code of main's
_DIFF_BYTES = 2_000_000


class Commit(Struct, frozen=True):
    hash: str
    author: str
    subject: str
    merge: bool

    @property
    def line(self) -> str:
        return f"{short(self.hash)} {self.subject} ({self.author})"


def short(commit: str) -> str:
    return commit[:7]


class Clone:
    def __init__(self, root: Path, remote: Remote) -> None:
        self.root = root
        self.remote = remote
        # Without the ceiling, git would turn to a repository above a damaged clone.
        self._env = remote.env | {"GIT_CEILING_DIRECTORIES": str(root.parent)}

    async def fetch(self, tip: Tip) -> str:
        """The commit that the branch is at, which may be newer than `tip`."""
        self.root.mkdir(parents=True, exist_ok=True)
        for pattern in ("*.lock", "refs/heads/*.lock"):  # left by a look that was cancelled
            for lock in (self.root / ".git").glob(pattern):
                lock.unlink()
        hashing = "sha1" if len(tip.commit) == 40 else "sha256"
        await self._git("init", "-q", "--template=", "-b", "unused", f"--object-format={hashing}")
        refspec = f"+refs/heads/{tip.branch}:{_TIP}"
        options = ["-q", "--force", "--update-shallow", "--no-write-fetch-head"]
        try:
            await self.remote.call(["fetch", *options, NAME, refspec], self.root, _TIMEOUT)
        except Unreachable:
            raise
        except CannotSee:
            await self._git("fsck", "--connectivity-only")  # the fault may be the clone's
            raise
        return (await self._git("rev-parse", _TIP)).strip()

    async def check_out(self, commit: str) -> None:
        await self._git("checkout", "-q", "--force", "--detach", commit)
        await self._git("clean", "-qffdx", *(f"--exclude={name}" for name in _KEPT))
        if (self.root / ".gitmodules").exists():
            # A relative submodule URL is resolved against origin.
            await self._try("-c", f"remote.origin.url={self.remote.url}", "submodule", "init")
            update = ["submodule", "update", "-q", "--init", "--recursive", "--force"]
            await self.remote.call(update, self.root, _TIMEOUT)
            await self._git("submodule", "foreach", "-q", "--recursive", "git clean -qffdx")

    async def resolve(self, revision: str) -> str:
        """Its hash, or nothing if the clone has no such commit."""
        done = await self._try("rev-parse", "-q", "--verify", f"{revision}^{{commit}}")
        return done.stdout.strip()

    async def is_ancestor(self, old: str, new: str) -> bool:
        return not (await self._try("merge-base", "--is-ancestor", old, new)).code

    async def line(self, since: str, tip: str) -> list[str]:
        """The branch's own commits that `since` doesn't have, oldest first."""
        span = f"{since}..{tip}" if since else tip
        return (await self._git("rev-list", "--first-parent", "--reverse", span)).split()

    async def commits(self, *revisions: str) -> list[Commit]:
        layout = "--format=%H%x1f%P%x1f%aN%x1f%s"
        log = await self._git("log", "-z", "--no-show-signature", layout, *revisions, "--")
        rows = (entry.split("\x1f", 3) for entry in log.split("\0") if entry)
        return [Commit(hash_, author, subject, " " in up) for hash_, up, author, subject in rows]

    async def diff(self, first: str, last: str) -> str:
        """What the commits from `first` to `last` changed on the branch; cut if it is huge."""
        before = await self.resolve(f"{first}^")
        before = before or (await self._git("hash-object", "-t", "tree", "--stdin")).strip()
        command = ["git", "diff-tree", "-p", "-M", before, last]
        done = await process.run(
            command, folder=self.root, env=self._env, timeout=_TIMEOUT, limit=_DIFF_BYTES
        )
        return done.stdout

    async def files(self) -> list[str]:
        return (await self._git("ls-files", "-z")).split("\0")

    async def revert(self, commits: Sequence[str]) -> bool:
        """Undo these commits, given oldest first, in the files. False on a conflict."""
        done = await self._try("revert", "--no-commit", "-m", "1", *reversed(commits))
        await self._try("revert", "--quit")
        return not done.code

    async def apply(self, patch: str, inside: Path) -> str:
        """Why the patch doesn't apply, or nothing. git refuses any path outside the files."""
        text = (patch.rstrip("\n") + "\n").encode(errors="replace")
        styles = [["-p1"], ["-p1", "--recount"], ["-p0", "--recount"]]
        if inside.parts:
            styles += [[*style, f"--directory={inside}"] for style in styles]
        complaint = ""
        for style in styles:
            done = await self._try("apply", "--ignore-whitespace", *style, "-", stdin=text)
            if not done.code:
                return ""
            complaint = complaint or one_line(done.stderr) or f"git apply exited {done.code}"
        return complaint

    async def _try(self, *arguments: str, stdin: bytes | None = None) -> process.Completed:
        return await process.run(
            ["git", *arguments], folder=self.root, env=self._env, timeout=_TIMEOUT, stdin=stdin
        )

    async def _git(self, *arguments: str) -> str:
        done = await self._try(*arguments)
        if done.code:
            await asyncio.to_thread(shutil.rmtree, self.root, ignore_errors=True)
            raise CannotSee(
                f"git {arguments[0]} failed in the private clone: {one_line(done.stderr)}",
                remedy="The next turn makes a new clone. Check that the disk has room.",
                transient=True,
            )
        return done.stdout
