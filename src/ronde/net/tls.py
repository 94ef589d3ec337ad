"""OpenSSL contexts that trust the system's store, and certificate dates."""

import os
import ssl
import sys
from functools import lru_cache

from msgspec import Struct

from ronde.model.errors import CannotSee
from ronde.net.tcp import connect


class Trust(Struct, frozen=True):
    """Whom to trust besides the system's store. `stamp` makes a saved `ca_file` count anew."""

    ca_file: str = ""
    insecure: bool = False
    stamp: int = 0

    @classmethod
    def of(cls, ca_file: str = "", *, insecure: bool = False) -> "Trust":
        try:
            return cls(ca_file, insecure, os.stat(ca_file).st_mtime_ns if ca_file else 0)
        except OSError as error:
            raise bad_ca_file(ca_file, error.strerror or "") from None


def bad_ca_file(path: str, reason: str) -> CannotSee:
    return CannotSee(
        f"cannot use the certificates in {path}: {reason}",
        remedy="Point --ca-file at a PEM file.",
    )


@lru_cache(maxsize=32)
def context(trust: Trust) -> ssl.SSLContext:
    if sys.platform == "darwin":
        import truststore  # the keychain, which OpenSSL doesn't read

        made: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        made = ssl.create_default_context()
    if trust.insecure:
        made.check_hostname = False
        made.verify_mode = ssl.CERT_NONE
    elif trust.ca_file:
        try:
            made.load_verify_locations(trust.ca_file)
        except OSError:
            raise bad_ca_file(trust.ca_file, "it holds no PEM certificate") from None
    return made


async def certificate_end(host: str, port: int, trust: Trust, timeout: float) -> float | None:
    """When the host's certificate ends, from a full handshake of its own."""
    transport = await connect(host, port, timeout, ssl=context(trust))
    certificate = transport.get_extra_info("peercert")
    transport.abort()
    return float(ssl.cert_time_to_seconds(certificate["notAfter"])) if certificate else None
