"""Naming why a connection failed."""

import errno
import re
import ssl

from ronde.model.errors import Unreachable
from ronde.model.times import exact

# The first match wins. The texts come from the C library, OpenSSL, rustls and git.
_CAUSES = (
    ("resolver", "temporary failure in name res|try again", "no resolver answers for {host} (DNS)"),
    (
        "dns",
        "dns error|not known|no address associated|nodename nor|could not resolve",
        "DNS has no address for {host}",
    ),
    ("route", "network is (unreachable|down)", "no route to the network for {host}"),
    ("refused", "connection refused|connect call failed", "connection refused by {host}"),
    ("unreachable", "no route to host|host is (unreachable|down)", "no route to {host}"),
    ("timeout", "timed out", "timeout connecting to {host}"),
    ("certificate", "expired", "the TLS certificate of {host} has expired"),
    (
        "certificate",
        "mismatch|not valid for|notvalidforname",
        "the TLS certificate is for another name than {host}",
    ),
    ("certificate", "not yet valid", "the TLS certificate of {host} is not valid yet"),
    ("certificate", "certificate", "the TLS certificate of {host} is not trusted"),
    ("tls", r"\b(ssl|tls)|handshake|corrupt message|fatal alert", "TLS failed with {host}"),
    (
        "reset",
        "reset by|broken pipe|closed|disconnected|end of file|eof|incomplete",
        "{host} closed the connection before it had answered",
    ),
)
TLS_CAUSES = ("certificate", "tls")


def _story(error: BaseException) -> str:
    parts: list[str] = []
    link: BaseException | None = error
    while link is not None and len(parts) < 20:
        parts.append(str(link))
        if isinstance(link, OSError) and not isinstance(link, ssl.SSLError):
            known = {errno.ENETUNREACH: "network is down", errno.EHOSTUNREACH: "host is down"}
            parts.append(known.get(link.errno or 0, ""))
        if isinstance(link, TimeoutError):
            parts.append("timed out")
        link = link.__cause__ or link.__context__
    return " ".join(parts)


def unreachable(error: BaseException | str, host: str) -> Unreachable:
    """Name a library's error or a program's message. Its own text may hold a secret URL."""
    story = error if isinstance(error, str) else _story(error)
    story = re.sub(r"\w+://\S+", "", story).replace(host, "").lower()
    for cause, pattern, message in _CAUSES:
        if re.search(pattern, story):
            untrusted = "not trusted" in message
            remedy = "If it comes from a private authority, name that with --ca-file."
            return Unreachable(
                message.format(host=host), cause=cause, host=host, remedy=remedy * untrusted
            )
    return Unreachable(f"{host} gave no valid answer", cause="protocol", host=host)


def timed_out(host: str, seconds: float) -> Unreachable:
    return Unreachable(
        f"timeout: no complete answer from {host} in {exact(seconds)}", cause="timeout", host=host
    )
