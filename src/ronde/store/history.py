"""Reading events. It uses a connection of its own, so a search never holds up a turn."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from ronde.model.events import Event
from ronde.store.schema import IDENTIFY, checked_version, not_ours

decode_event = msgspec.json.Decoder(Event).decode


def _rows(path: Path, query: str, values: Sequence[object] = ()) -> list[Any]:
    if not path.exists():
        return []
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA query_only = ON")
            if not checked_version(path, *connection.execute(IDENTIFY).fetchone()):
                return []
            return connection.execute(query, values).fetchall()
    except sqlite3.DatabaseError as error:
        raise not_ours(path, error) from None


def search(
    path: Path,
    *,
    loop: str = "",
    thread: str = "",
    text: str = "",
    before: int | None = None,
    limit: int = 100,
) -> list[Event]:
    """The newest events that fit, newest first. Each word of `text` must occur."""
    tests: list[tuple[str, object]] = [
        ("instr(words, ?)", word) for word in text.casefold().split()[:20]
    ]
    tests += [("loop = ?", loop), ("thread = ?", thread), ("number < ?", before)]
    tests = [(test, value) for test, value in tests if value]
    where = " AND ".join(test for test, _ in tests) or "1"
    query = f"SELECT body FROM events WHERE {where} ORDER BY number DESC LIMIT ?"
    rows = _rows(path, query, [*(value for _, value in tests), limit])
    return [decode_event(body) for (body,) in rows]


def unread(path: Path, limit: int = 500) -> tuple[list[Event], list[int], int]:
    """The newest unread notices with the rest of their stories, oldest first.

    Also the numbers of those notices, and how many are unread in all.
    """
    newest = "SELECT thread FROM events WHERE unread ORDER BY number DESC LIMIT ?"
    query = f"SELECT body, number, unread FROM events WHERE thread IN ({newest}) ORDER BY number"
    rows = _rows(path, query, [limit])
    total = unread_count(path) if rows else 0
    return [decode_event(row[0]) for row in rows], [row[1] for row in rows if row[2]], total


def unread_count(path: Path) -> int:
    return sum(number for (number,) in _rows(path, "SELECT count(*) FROM events WHERE unread"))


def loop_names(path: Path) -> list[str]:
    return [name for (name,) in _rows(path, "SELECT DISTINCT loop FROM events")]
