"""A copy of the last install, taken when a look is about to replace it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from ronde.watches.tests.files import text_of


class Spare:
    """Lets a search test a commit with older packages, without installing them again."""

    def __init__(self, work: Path) -> None:
        self._work = work
        self._folder = work / "spare"
        self._in_use = work / "installed"  # the commit that the install in use was made for
        self._is_taken = False

    @property
    def commit(self) -> str:
        """The one that the copy was installed for. Empty if there is no whole copy."""
        return text_of(self._folder / "commit")

    def before_install(self, folders: Sequence[Path], commit: str) -> None:
        """`folders` hold the install in use, which one for `commit` is about to replace."""
        if not self._is_taken and (earlier := text_of(self._in_use)):
            shutil.rmtree(self._folder, ignore_errors=True)
            try:
                for folder in filter(Path.is_dir, folders):
                    name = quote(str(folder.relative_to(self._work)), safe="")
                    # Installers replace files rather than write to them, so links will do.
                    copy = self._folder / "copies" / name
                    shutil.copytree(folder, copy, symlinks=True, copy_function=os.link)
                (self._folder / "commit").write_text(earlier)
            except OSError:  # without a spare, a search is only slower
                shutil.rmtree(self._folder, ignore_errors=True)
        self._is_taken = True
        self._in_use.write_text(commit)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """An install works only at its own path, so the two change places."""
        commit = self.commit
        (self._folder / "commit").unlink()  # in case the engine is killed meanwhile
        self._exchange()
        try:
            yield
        finally:
            self._exchange()
            (self._folder / "commit").write_text(commit)

    def _exchange(self) -> None:
        aside = self._folder / "aside"
        for copy in list(self._folder.glob("copies/*")):
            folder = self._work / unquote(copy.name)
            folder.mkdir(parents=True, exist_ok=True)
            folder.rename(aside)
            copy.rename(folder)
            aside.rename(copy)
