"""Writing: everything that a turn changes goes into one transaction."""

import os
import sqlite3
from collections import Counter
from contextlib import suppress
from pathlib import Path

import aiosqlite
import msgspec
from msgspec import Struct, field

from ronde.model.errors import RondeError
from ronde.model.events import Event
from ronde.model.limits import MAX_HISTORY
from ronde.model.state import Delivery, LoopState
from ronde.store import schema
from ronde.store.history import decode_event

_SEARCHED_CHARS = 4000
_DROPPABLE = "NOT unread AND number NOT IN (SELECT event FROM outbox)"


class Batch(Struct):
    states: dict[str, bytes] = field(default_factory=dict)
    memories: dict[str, bytes] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    delivered: list[Delivery] = field(default_factory=list)
    read: list[int] = field(default_factory=list)
    read_through: int = 0
    forgotten: set[str] = field(default_factory=set)

    def then(self, later: "Batch") -> "Batch":
        return Batch(
            self.states | later.states,
            self.memories | later.memories,
            self.events + later.events,
            self.deliveries + later.deliveries,
            self.delivered + later.delivered,
            self.read + later.read,
            max(self.read_through, later.read_through),
            (self.forgotten - later.states.keys()) | later.forgotten,
        )


class Stored(Struct):
    state: LoopState
    memory: bytes


class Contents(Struct):
    loops: list[Stored] = field(default_factory=list)
    outbox: list[tuple[Delivery, Event]] = field(default_factory=list)
    last_event: int = 0


class CannotSave(RondeError):
    """Nothing of the batch was written."""


class Database:
    def __init__(self, path: Path, history: int) -> None:
        self.path = path
        self._history = history
        self._added: Counter[str] = Counter()
        self._connection: aiosqlite.Connection

    async def open(self) -> Contents:
        try:
            os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
        except OSError as error:
            raise schema.not_ours(self.path, error.strerror) from None
        self._connection = await aiosqlite.connect(self.path, isolation_level=None)
        try:
            await self._migrate()
            return await self._load()
        except BaseException as error:
            await self.close()
            if isinstance(error, sqlite3.OperationalError):
                raise CannotSave(
                    f"Cannot open {self.path}: {error}. Free some space, or check its permissions."
                ) from None
            if isinstance(error, sqlite3.DatabaseError | msgspec.DecodeError):
                raise schema.not_ours(self.path, error) from None
            raise

    async def _migrate(self) -> None:
        (identity,) = await self._connection.execute_fetchall(schema.IDENTIFY)
        version = schema.checked_version(self.path, *identity)
        script = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512;"
        script += "PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 1048576;"
        for number, migration in enumerate(schema.MIGRATIONS[version:], version + 1):
            script += f"""BEGIN; {migration} PRAGMA user_version = {number};
                PRAGMA application_id = {schema.APPLICATION_ID}; COMMIT;"""
        await self._connection.executescript(script)

    async def _load(self) -> Contents:
        fetch = self._connection.execute_fetchall
        decode_state = msgspec.json.Decoder(LoopState).decode
        loops = await fetch("SELECT state, memory FROM loops LEFT JOIN memories USING (key)")
        outbox = await fetch(
            "SELECT event, outbox.key, channel, body FROM outbox JOIN events ON number = event"
            " ORDER BY event"
        )
        (last,) = await fetch("SELECT coalesce(max(number), 0) FROM events")
        return Contents(
            [Stored(decode_state(state), memory or b"") for state, memory in loops],
            [(Delivery(*row[:3]), decode_event(row[3])) for row in outbox],
            last[0],
        )

    async def commit(self, batch: Batch) -> None:
        statements: dict[str, list[tuple[object, ...]]] = {
            "REPLACE INTO loops VALUES (?, ?)": list(batch.states.items()),
            "REPLACE INTO memories VALUES (?, ?)": list(batch.memories.items()),
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)": list(map(_event_row, batch.events)),
            "REPLACE INTO outbox VALUES (?, ?, ?)": [
                (row.event, row.key, row.channel) for row in batch.deliveries
            ],
            "DELETE FROM outbox WHERE event = ? AND channel = ?": [
                (row.event, row.channel) for row in batch.delivered
            ],
            "UPDATE events SET unread = 0 WHERE number = ?": [(number,) for number in batch.read],
            "UPDATE events SET unread = 0 WHERE unread AND number <= ?": [(batch.read_through,)]
            * bool(batch.read_through),
            "DELETE FROM loops WHERE key = ?": [(key,) for key in batch.forgotten],
            "DELETE FROM memories WHERE key = ?": [(key,) for key in batch.forgotten],
        }
        statements |= self._pruning(batch)
        try:
            await self._connection.execute("BEGIN IMMEDIATE")
            for statement, rows in statements.items():
                if rows:
                    await self._connection.executemany(statement, rows)
            await self._connection.commit()
        except sqlite3.Error as error:
            with suppress(sqlite3.Error):
                await self._connection.rollback()
            raise CannotSave(str(error)) from None

    def _pruning(self, batch: Batch) -> dict[str, list[tuple[object, ...]]]:
        """Trim a loop's history at its first event of this run, then now and again."""
        step = max(1, self._history // 10)
        due = set()
        for event in batch.events:
            if self._added[event.key] % step == 0:
                due.add(event.key)
            self._added[event.key] += 1
        newest = batch.events[-1].number if due else 0
        return {
            f"""DELETE FROM events WHERE key = ?1 AND {_DROPPABLE} AND number <= (
                SELECT number FROM events WHERE key = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2
            )""": [(key, self._history) for key in due],
            f"""DELETE FROM events WHERE {_DROPPABLE} AND number <= (
                SELECT number FROM events ORDER BY number DESC LIMIT 1 OFFSET ?
            )""": [(MAX_HISTORY,)]
            * (newest > MAX_HISTORY and newest % 100 < len(batch.events) + step),
        }

    async def close(self) -> None:
        await self._connection.close()


def _event_row(event: Event) -> tuple[object, ...]:
    words = f"{event.loop} {event.type} {event.title} {event.full_detail()}"[:_SEARCHED_CHARS]
    body = msgspec.json.encode(event)
    return (event.number, event.key, event.loop, event.thread, event.notice, words.casefold(), body)
