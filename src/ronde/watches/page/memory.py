"""What a page loop keeps."""

from msgspec import Struct

from ronde.net.http import Response
from ronde.text.masking import Noise
from ronde.watches.changes import Filters, Packed
from ronde.watches.page.stencil import Stencil

Headers = tuple[tuple[str, str], ...]


class Likeness(Struct, frozen=True, omit_defaults=True):
    """How to recognise an answer that was read to the end and held no news."""

    stencil: Stencil = Stencil()
    conditions: Headers = ()
    noted_at: float = 0.0


class Memory(Struct, frozen=True, omit_defaults=True):
    text: Packed | None = None  # as last told, filtered
    filters: Filters = Filters()
    noise: Noise = Noise()
    likeness: Likeness = Likeness()
    previous: int = 0  # the checksum of the text before this one
    summary: str = ""
    warned: bool = False  # that most of it is noise


def conditions_of(response: Response) -> Headers:
    """The headers that ask whether the page is still this one."""
    tag, modified = response.headers.get("etag"), response.headers.get("last-modified")
    # Dates, and the tags that servers make from them, miss a second edit in the same second.
    if modified and modified == response.headers.get("date"):
        return ()
    if tag:
        return (("If-None-Match", tag),)
    return (("If-Modified-Since", modified),) if modified else ()
