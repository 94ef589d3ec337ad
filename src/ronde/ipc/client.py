"""Asking the engine something, from a command. It needs no event loop, which is slow to import."""

import os
import socket
from types import TracebackType

import msgspec

from ronde import __version__
from ronde.ipc.launch import connect_or_launch, try_connect
from ronde.ipc.messages import Hello, Reply, Request, decode_incoming, encode
from ronde.model.errors import RondeError, UsageError
from ronde.model.home import Home

_TIMEOUT = 30.0


class EngineGone(RondeError):
    def __init__(self) -> None:
        super().__init__("The engine stopped or doesn't answer. Try again.")


class OtherVersion(RondeError):
    def __init__(self, version: str) -> None:
        super().__init__(
            f"The running engine is ronde {version}, and this is {__version__}. To restart it, "
            "run `ronde stop`, then `ronde --continue`. No loop is lost."
        )


def hello() -> Hello:
    def text(value: str) -> str:
        return value.encode(errors="replace").decode()

    return Hello(__version__, {text(name): text(value) for name, value in os.environ.items()})


def checked(reply: Reply) -> Reply:
    if reply.version and reply.version != __version__:
        raise OtherVersion(reply.version)
    if reply.error:
        raise (UsageError if reply.exit_code == UsageError.exit_code else RondeError)(reply.error)
    return reply


class Client:
    def __init__(self, connection: socket.socket, timeout: float = _TIMEOUT) -> None:
        connection.settimeout(timeout)
        self._connection = connection
        self._lines = connection.makefile("rb")

    @classmethod
    def find(cls, home: Home, timeout: float = _TIMEOUT) -> "Client | None":
        connection = try_connect(home)
        return cls(connection, timeout) if connection else None

    @classmethod
    def ensure(cls, home: Home) -> "Client":
        """Start an engine if need be. One that is just leaving may still take the connection."""
        for _ in range(3):
            client = cls(connect_or_launch(home))
            try:
                client.ask(hello())
            except EngineGone:
                client.close()
            else:
                return client
        raise EngineGone

    def ask(self, request: Request) -> Reply:
        try:
            self._connection.sendall(encode(request))
            reply = decode_incoming(self._lines.readline())
        except (OSError, msgspec.DecodeError):
            raise EngineGone from None
        if not isinstance(reply, Reply):
            raise EngineGone
        return checked(reply)

    def close(self) -> None:
        self._lines.close()
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()
