"""Finding what has come since the last look. It blocks, so it runs in a thread."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from ronde.model.times import MINUTE
from ronde.watches.mail.body import Body, read_body
from ronde.watches.mail.headers import Head, read_head
from ronde.watches.mail.memory import Cursor, Letter, Memory, Reading
from ronde.watches.mail.session import Folder, Listing, Session, Unfetchable
from ronde.watches.mail.wanted import Wanted

_BATCH = 250
_WINDOW = 2000  # messages searched at a time for an earlier match, newest first
_MOST_EARLIER = 50
_MOST_TOLD = 200
_SKEW = 5 * MINUTE  # between this machine's clock and the server's
_MOST_TRIES = 2


class Scan:
    def __init__(
        self, session: Session, wanted: Wanted, memory: Memory, tries: Counter[int], budget: float
    ) -> None:
        """`tries` outlives the scan: it counts the connections lost while fetching each UID."""
        self._session = session
        self._wanted = wanted
        self._memory = memory
        self._tries = tries
        self._deadline = time.monotonic() + budget
        self._told = dict.fromkeys(memory.told)
        self._letters: list[Letter] = []
        self._skipped = 0

    def begin(self, folder: Folder, start: float, back_to: float | None) -> Reading:
        """The first look. Mail already there counts if it arrived after `back_to`."""
        self._memory = replace(self._memory, start=min(start, back_to or start), earlier=())
        earlier = None
        with suppress(Unfetchable):  # the search is a courtesy, and some servers refuse it
            earlier = self._find_earlier(folder, back_to)
        cursor = Cursor(folder.validity, folder.last_uid)
        if back_to is not None:
            cursor = Cursor(folder.validity, 0, folder.last_uid, back_to)
        return replace(self._advance(folder, cursor), earlier=earlier)

    def resume(self, folder: Folder, cursor: Cursor) -> Reading:
        if cursor.validity != folder.validity:  # every UID is void, so go by dates
            memory = self._memory
            cursor = Cursor(folder.validity, 0, folder.last_uid, memory.start - _SKEW)
        return self._advance(folder, cursor)

    def _advance(self, folder: Folder, cursor: Cursor) -> Reading:
        session = self._session
        uids = session.uids(cursor.uid + 1, cursor.dated_to, cursor.floor)
        uids += session.uids(max(cursor.uid, cursor.dated_to) + 1, folder.last_uid)
        handled = self._read(uids, cursor)
        left = sum(uid > handled for uid in uids)
        reached = Cursor(folder.validity, max(cursor.uid, folder.last_uid))
        memory = replace(
            self._memory,
            cursor=replace(cursor, uid=handled) if left else reached,
            told=tuple(self._told)[-_MOST_TOLD:],
        )
        return Reading(memory, tuple(self._letters), folder.size, left, self._skipped)

    def _read(self, uids: Sequence[int], cursor: Cursor) -> int:
        """Returns the last UID handled: a long backlog is left to the next looks."""
        for offset in range(0, len(uids), _BATCH):
            batch = uids[offset : offset + _BATCH]
            for listing in self._listings(batch):
                if listing.uid > cursor.dated_to or listing.arrived > cursor.floor:
                    self._consider(listing, dated=listing.uid <= cursor.dated_to)
                if time.monotonic() > self._deadline:
                    return listing.uid
        return max(uids, default=cursor.uid)

    def _listings(self, uids: Sequence[int]) -> list[Listing]:
        try:
            return self._session.listings(uids)
        except Unfetchable:
            if len(uids) == 1:
                self._skipped += 1
                return []
        half = len(uids) // 2
        return self._listings(uids[:half]) + self._listings(uids[half:])

    def _consider(self, listing: Listing, *, dated: bool) -> None:
        head = read_head(listing.header)
        if not self._wanted.may_concern(head) or not self._is_new(head, listing, dated):
            return
        body = self._body(head, listing)
        self._told[head.fingerprint] = None
        if role := self._wanted.role(head, body):
            self._letters.append(Letter(role, head, body, listing.arrived))
        elif body.unreadable:
            self._skipped += 1

    def _is_new(self, head: Head, listing: Listing, dated: bool) -> bool:
        """Mail that is moved back, or copied to a new server, gets a new UID."""
        memory = self._memory
        known = head.fingerprint in self._told or head.fingerprint in memory.earlier
        if known and (head.id or dated):
            return False
        return max(listing.arrived, head.sent) >= memory.start - _SKEW

    def _body(self, head: Head, listing: Listing) -> Body:
        self._tries[listing.uid] += 1
        pieces = []
        if self._tries[listing.uid] <= _MOST_TRIES:
            with suppress(Unfetchable):
                pieces = self._session.pieces(listing)
            del self._tries[listing.uid]
        with suppress(Exception):  # the parser's errors on malformed mail are of no fixed type
            if any(pieces):
                return read_body(head, pieces)
        return Body(unreadable=True)

    def _find_earlier(self, folder: Folder, back_to: float | None) -> Letter | None:
        last = folder.size
        while last > 0 and time.monotonic() < self._deadline:
            first = max(1, last - _WINDOW + 1)
            uids = self._session.search(first, last, self._wanted.search_keys())
            matches = [
                (listing, head)
                for listing in self._session.listings(uids[-_MOST_EARLIER:])
                if listing.uid <= folder.last_uid
                and (back_to is None or listing.arrived <= back_to)
                and self._wanted.may_concern(head := read_head(listing.header))
            ]
            known = (*self._memory.earlier, *(head.fingerprint for _, head in matches))
            self._memory = replace(self._memory, earlier=known[:_MOST_EARLIER])
            if answers := [match for match in matches if match[1].sort == "message"]:
                listing, head = max(reversed(answers), key=lambda match: match[0].arrived)
                return Letter("answer", head, self._body(head, listing), listing.arrived)
            last = first - 1
        return None
