"""Polling a JSON API: conditional requests, and the failures that every API has."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from ronde.model.errors import CannotSee
from ronde.model.times import MINUTE
from ronde.net.address import host_of
from ronde.net.http import Response
from ronde.watches.context import Context

T = TypeVar("T")


class Malformed(CannotSee):
    """A successful answer that is not the expected JSON."""


class JsonApi:
    """Keeps each URL's decoded answer with its ETag, so an unchanged one costs no parsing."""

    def __init__(
        self, context: Context, ca_file: str, timeout: float, check: Callable[[Response], None]
    ) -> None:
        """`check` sees each response first, and raises for the API's own failures."""
        self._context = context
        self._ca_file = ca_file
        self._timeout = timeout
        self._check = check
        self._kept: dict[str, tuple[str, Any, str]] = {}
        self._used: set[str] = set()

    async def get(
        self, url: str, shape: type[T], headers: Sequence[tuple[str, str]] = ()
    ) -> tuple[T, str]:
        """The answer, and its Link header."""
        self._used.add(url)
        etag, value, links = self._kept.get(url, ("", None, ""))
        response = await self._context.fetch(
            url,
            timeout=self._timeout,
            headers=[*headers, ("if-none-match", etag)] if etag else headers,
            trust=self._context.trust(self._ca_file),
        )
        self._check(response)
        links = response.headers.get("link", links if response.status == 304 else "")
        if not (etag and response.status == 304):
            self._check_status(response)
            etag, value = response.headers.get("etag", ""), _decode(response, shape)
        self._kept[url] = (etag, value, links)
        return value, links

    def forget(self, url: str) -> None:
        del self._kept[url]

    def sweep(self) -> None:
        """Drop what has not been asked for since the last sweep."""
        self._kept = {url: kept for url, kept in self._kept.items() if url in self._used}
        self._used = set()

    def _check_status(self, response: Response) -> None:
        if response.status == 200:
            return
        host = host_of(response.url)
        wait = response.retry_after(self._context.clock.now())
        if response.status == 429:
            raise rate_limited(host, MINUTE if wait is None else wait)
        asked = " with Retry-After" if wait is not None else ""
        raise CannotSee(
            f"{host} answered {response.status_line}{asked}",
            transient=response.status >= 500 or response.status == 408 or wait is not None,
            retry_after=wait,
        )


def rate_limited(host: str, wait: float, remedy: str = "") -> CannotSee:
    return CannotSee(
        f"rate limit reached at {host}",
        remedy=remedy or "Nothing to do: it waits for as long as it was asked to.",
        cause="rate limit",
        transient=True,
        retry_after=max(wait, 1.0),
    )


def _decode(response: Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.text, type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        why = f" ({error})" if isinstance(error, msgspec.ValidationError) else ""
        raise Malformed(
            f"{host_of(response.url)} did not answer with the expected JSON{why}",
            cause="malformed",
            transient=True,
        ) from None
