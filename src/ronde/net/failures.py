"""Naming why a connection failed."""

import os
import re

from ronde.model.errors import Unreachable
from ronde.model.times import exact

PROXY_REMEDY = "Check the proxy, or add the host to no_proxy."
RENEW_REMEDY = "Renew the certificate, or find why its automatic renewal hasn't run."

_EXPIRED = "the TLS certificate of {host} has expired"
_MISNAMED = "the TLS certificate is for another name than {host}"
_EARLY = "the TLS certificate of {host} is not valid yet"
_UNTRUSTED = "the TLS certificate of {host} is not trusted"
_REMEDIES = {
    _EXPIRED: RENEW_REMEDY,
    _MISNAMED: "Check the address, or issue a certificate that covers this name.",
    _EARLY: "Check this machine's clock, and the certificate's dates.",
    _UNTRUSTED: "If it comes from a private authority, name that with --ca-file. "
    "Otherwise check that the server sends its whole chain.",
}

# The first match wins. The texts come from the C library, OpenSSL, rustls and git.
_CAUSES = (
    ("descriptors", "too many open files", "ronde has too many open files to reach {host}"),
    ("resolver", "temporary failure in name res|try again", "no resolver answers for {host} (DNS)"),
    (
        "dns",
        "dns error|not known|no address associated|nodename nor|could not resolve",
        "DNS has no address for {host}",
    ),
    # A host with several addresses may give several errors: the one that got furthest counts.
    ("refused", "connection refused", "connection refused by {host}"),
    ("unreachable", "no route to host|host is (unreachable|down)", "no route to {host}"),
    ("route", "network is (unreachable|down)", "no route to the network for {host}"),
    ("timeout", "timed out", "timeout connecting to {host}"),
    ("certificate", "expired", _EXPIRED),
    (
        "certificate",
        "mismatch|not valid for|notvalidforname",
        _MISNAMED,
    ),
    ("certificate", "not yet valid|not ?valid ?yet", _EARLY),
    ("certificate", "certificate(?! ?required)", _UNTRUSTED),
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
        # asyncio says "Connect call failed" for every cause, and keeps only its number.
        numbers = re.findall(r"\[Errno (\d{1,3})\] Connect call", str(link))
        parts += [os.strerror(int(number)) for number in numbers]
        if isinstance(link, TimeoutError):
            parts.append("timed out")
        link = link.__cause__ or link.__context__
    return " ".join(parts)


def unreachable(error: BaseException | str, host: str) -> Unreachable:
    """Name a library's error or a program's message. Its own text may hold a secret URL."""
    story = error if isinstance(error, str) else _story(error)
    # A host such as expired.example must not name the cause, nor may a certificate's other names.
    named = rf"\b\w{{1,20}}://\S+|DnsName\(.*?\)|(?<![\w.-]){re.escape(host)}(?![\w-])"
    story = re.sub(named, "", story).lower()
    for cause, pattern, message in _CAUSES:
        if re.search(pattern, story):
            remedy = _REMEDIES.get(message, "")
            return Unreachable(message.format(host=host), cause=cause, host=host, remedy=remedy)
    return Unreachable(f"{host} gave no valid answer", cause="protocol", host=host)


def timed_out(host: str, seconds: float) -> Unreachable:
    return Unreachable(
        f"timeout: no complete answer from {host} in {exact(seconds)}", cause="timeout", host=host
    )
