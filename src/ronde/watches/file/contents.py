"""Reading a file whose stamp changed, no more of it than it takes to say how."""

import codecs
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from ronde.model.limits import MAX_BYTES
from ronde.text.patterns import apply_ignores, matching_line
from ronde.watches.changes import Packed, sealed
from ronde.watches.file.listing import Stamp
from ronde.watches.file.news import SHOWN_LINES, News, edited, resized

MAX_KEPT_BYTES = 5_000_000  # of text for diffs, in one loop
UNFINISHED_LINE_WAIT = 30.0
_MOST_READ = 200_000_000  # in one look, of checksums and again of each log
_CHUNK = 1 << 20
_LOG = re.compile(r"\.(?:log|jsonl|ndjson)$|[/_-]log$|/logs?/[^/.]+$", re.IGNORECASE)
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A file as last told."""

    stamp: Stamp
    length: int = 0  # the bytes that were told: a log's last line may not be finished
    ends: int | None = None  # a checksum of the first and last of those; None if it isn't text
    checksum: int | None = None
    text: Packed | None = None
    grew: bool = False  # its last change only added lines
    held_at: float = 0.0  # when an unfinished line was held back


def is_log(path: Path | str) -> bool:
    return bool(_LOG.search(str(path)))


def _open(path: Path) -> BinaryIO:
    # It may have become a pipe since it was listed, and opening that would wait for a writer.
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def _ends(file: BinaryIO, length: int) -> int:
    first = os.pread(file.fileno(), min(length, 1024), 0)
    return zlib.crc32(first + os.pread(file.fileno(), min(length, 4096), max(0, length - 4096)))


class _Lines:
    """New lines, of which only the last ones are kept."""

    def __init__(self) -> None:
        self.last: deque[str] = deque(maxlen=SHOWN_LINES)
        self.count = 0


class Reader:
    """For one look. Its methods raise OSError."""

    def __init__(
        self, clean: Callable[[str], str], rules: Sequence[str], goal: str, kept: int, now: float
    ) -> None:
        self._clean = clean
        self._rules = rules
        self._goal = goal
        self._room = MAX_KEPT_BYTES - kept
        self._allowance = _MOST_READ
        self._now = now
        self.matched = ""  # a line that meets `until-match`
        self.behind = False  # a log has more than one look can read

    def search(self, text: str) -> None:
        if self._goal and not self.matched:
            self.matched = matching_line(self._goal, text) or ""

    def first_sight(self, path: Path, stamp: Stamp, *, search: bool) -> Entry:
        with _open(path) as file:
            entry, _ = self._whole(file, path, stamp)
            if search and self._goal and entry.ends is not None and not is_log(path):
                self._read_lines(file, 0, stamp.size, _Lines(), whole_lines=False)
        return entry

    def dropped(self, path: Path, name: str, stamp: Stamp) -> tuple[Entry, News]:
        self.search(name)
        lines = _Lines()
        with _open(path) as file:
            entry, _ = self._whole(file, path, stamp)
            if entry.ends is not None and (self._goal or is_log(path)):
                end = self._read_lines(file, 0, stamp.size, lines, whole_lines=is_log(path))
                entry = self._up_to(file, entry, end) if is_log(path) else entry
        text = entry.text.text if entry.text else "\n".join(lines.last)
        return entry, News("dropped", name, resized(None, stamp.size), text)

    def changed(self, path: Path, name: str, old: Entry, stamp: Stamp) -> tuple[Entry, News | None]:
        with _open(path) as file:
            continues = stamp.size >= old.length and _ends(file, old.length) == old.ends
            if old.ends is not None and is_log(path):
                return self._followed(file, path, name, old, stamp, continues)
            self._room += old.text.size if old.text else 0
            if (
                continues
                and stamp.size > old.length
                and not (old.text and stamp.size <= self._room)
            ):
                return self._followed(file, path, name, old, stamp, continues)
            entry, text = self._whole(file, path, stamp)
            if entry.checksum is not None and entry.checksum == old.checksum:
                return replace(entry, grew=old.grew), None
            before = old.text.text if old.text else None
            is_fresh = before is None or not set(before.splitlines()) & set(text.splitlines())
            if old.grew and not continues and is_fresh and self._rotated_copy(path, old):
                return self._followed(file, path, name, old, stamp, continues)
            if entry.text:
                self.search(text)
            elif self._goal and entry.ends is not None:
                self._read_lines(file, 0, stamp.size, _Lines(), whole_lines=False)
        if before is None or entry.text is None:
            return entry, News("changed", name, resized(old.stamp.size, stamp.size))
        entry = replace(entry, grew=stamp.size > old.length and text.startswith(before))
        texts = (apply_ignores(side, self._rules) for side in (before, text))
        return entry, edited(name, *texts, alike=before == text)

    def moved_away(self, path: Path, name: str, old: Entry) -> tuple[Entry, News | None] | None:
        """Follow a log that was renamed, until a new one takes its place. None if it wasn't."""
        copy = self._rotated_copy(path, old) if old.grew or is_log(path) else None
        if copy is None or old.ends is None:
            return None
        with _open(copy) as file:
            return self._followed(file, path, name, old, Stamp.of(os.fstat(file.fileno())), True)

    def _whole(self, file: BinaryIO, path: Path, stamp: Stamp) -> tuple[Entry, str]:
        size, start = stamp.size, os.pread(file.fileno(), 4096, 0)
        is_wide = start.startswith(_UTF16_MARKS)
        ends = None if b"\0" in start or is_wide else _ends(file, size)
        if size > min(MAX_BYTES, self._allowance) or (is_log(path) and ends is not None):
            return Entry(stamp, size, ends), ""
        self._allowance -= size
        data = os.pread(file.fileno(), size, 0)
        entry = Entry(stamp, size, ends, zlib.crc32(data))
        if (ends is None and not is_wide) or size > self._room:
            return entry, ""
        self._room -= size
        text = sealed(
            self._clean(data.decode("utf-16" if is_wide else "utf-8", "backslashreplace"))
        )
        return replace(entry, text=Packed.of(text)), text

    def _followed(
        self, file: BinaryIO, path: Path, name: str, old: Entry, stamp: Stamp, continues: bool
    ) -> tuple[Entry, News | None]:
        lines = _Lines()
        # An empty file is the start of any other, so only its inode says that it was replaced.
        rotated = not continues or (not old.length and stamp.inode != old.stamp.inode)
        if rotated and (copy := self._rotated_copy(path, old)):
            with suppress(OSError), _open(copy) as rest:
                size = os.fstat(rest.fileno()).st_size
                self._read_lines(rest, old.length, size, lines, whole_lines=False)
        gave_up = stamp == old.stamp and self._now - old.held_at >= UNFINISHED_LINE_WAIT
        start = 0 if rotated else old.length
        end = self._read_lines(file, start, stamp.size, lines, whole_lines=not gave_up)
        entry = self._up_to(file, Entry(stamp, grew=True), end)
        if entry.held_at and stamp == old.stamp:
            entry = replace(entry, held_at=old.held_at)
        if not lines.count:
            return entry, None
        detail = "It was rotated or rewritten." if rotated else ""
        return entry, News("grew", name, detail, sealed("\n".join(lines.last)), added=lines.count)

    def _up_to(self, file: BinaryIO, entry: Entry, end: int) -> Entry:
        stamp, held_at = entry.stamp, 0.0
        if stamp.size - end > _CHUNK:
            self.behind, stamp = True, replace(stamp, size=end)  # so it still counts as changed
        elif stamp.size > end:
            held_at = self._now
        return replace(entry, stamp=stamp, length=end, ends=_ends(file, end), held_at=held_at)

    def _read_lines(
        self, file: BinaryIO, start: int, end: int, lines: _Lines, *, whole_lines: bool
    ) -> int:
        """Returns where it stopped."""
        at = start
        while at < end and at - start < _MOST_READ:
            data = os.pread(file.fileno(), min(_CHUNK, end - at), at)
            is_last = len(data) < _CHUNK or at + len(data) == end
            cut = data.rfind(b"\n") + 1
            if is_last:
                self.search(self._clean(data[cut:].decode(errors="backslashreplace")))
            if (is_last and not whole_lines) or (not cut and not is_last):
                cut = len(data)
            text = self._clean(data[:cut].decode(errors="backslashreplace"))
            self.search(text)
            new = [line for line in apply_ignores(text, self._rules).split("\n") if line.strip()]
            lines.count += len(new)
            lines.last.extend(new[-SHOWN_LINES:])
            at += cut
            if is_last:
                break
        return at

    def _rotated_copy(self, path: Path, old: Entry) -> Path | None:
        """Where rotation put the file as it was: under another name, or in a copy."""
        with suppress(OSError), os.scandir(path.parent) as siblings:
            for item in siblings:
                if item.name == path.name or not item.name.startswith(path.stem):
                    continue
                with suppress(OSError):
                    stamp = Stamp.of(item.stat())
                    is_copy = old.length and stamp.touched >= old.stamp.touched
                    if stamp.is_file and (stamp.inode == old.stamp.inode or is_copy):
                        with _open(Path(item.path)) as file:
                            if stamp.size >= old.length and _ends(file, old.length) == old.ends:
                                return Path(item.path)
        return None
