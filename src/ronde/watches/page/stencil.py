"""Recognising a page by its bytes, without parsing it, even if it holds per-request tokens."""

import re
import zlib

from msgspec import Struct

_TOKEN_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_.-"
_TOKEN = re.compile(rb"[\w+/=.-]{0,4000}")
# Unlike `hidden` or `none`, such a token can't be a keyword that changes what is visible.
_INERT = re.compile(rb"(?!.*hidden)(?:.*\d.*|.{16,})", re.IGNORECASE)
_MOST_HOLES = 300


class Stencil(Struct, frozen=True):
    """The length and checksum of each fixed run of bytes. Between two runs is one token."""

    runs: tuple[tuple[int, int], ...] = ()

    @classmethod
    def exact(cls, body: bytes) -> "Stencil":
        return cls(((len(body), zlib.crc32(body)),))

    @classmethod
    def between(cls, one: bytes, other: bytes) -> "Stencil":
        """From two HTML documents that read the same, so that what differs is out of sight."""
        runs: list[tuple[int, int]] = []
        a = b = 0
        while len(runs) <= _MOST_HOLES:
            shared = _shared_length(one, a, other, b)
            if a + shared == len(one) and b + shared == len(other):
                return cls((*runs, (shared, zlib.crc32(one[a:]))))
            run = one[a : a + shared].rstrip(_TOKEN_BYTES)
            if run.endswith((b"&", b"#", b"<")):  # two spellings of one character or tag
                break
            runs.append((len(run), zlib.crc32(run)))
            a, b = _token_end(one, a + len(run)), _token_end(other, b + len(run))
        return cls()

    def fits(self, body: bytes, selector: str) -> bool:
        view, at = memoryview(body), 0
        for index, (length, checksum) in enumerate(self.runs):
            if index:
                start, at = at, _token_end(body, at)
                token = body[start:at]
                if not _INERT.fullmatch(token) or token.rpartition(b"=")[2] in _names(selector):
                    return False
            if zlib.crc32(view[at : at + length]) != checksum:
                return False
            at += length
        return bool(self.runs) and at == len(body)


def _names(selector: str) -> list[bytes]:
    return re.findall(rb"[\w-]+", selector.encode())


def _token_end(body: bytes, start: int) -> int:
    match = _TOKEN.match(body, start)
    return match.end() if match else start


def _shared_length(one: bytes, a: int, other: bytes, b: int) -> int:
    shared, step = 0, 1 << 14
    longest = min(len(one) - a, len(other) - b)
    while step and shared < longest:
        size = min(step, longest - shared)
        if one[a + shared : a + shared + size] == other[b + shared : b + shared + size]:
            shared += size
        else:
            step //= 2
    return shared
