"""A screen's connection to the engine."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ronde.ipc.client import EngineGone, checked, hello
from ronde.ipc.launch import connect_or_launch, try_connect
from ronde.ipc.messages import (
    LONGEST_MESSAGE,
    Attach,
    Push,
    Reply,
    Request,
    decode_incoming,
    encode,
)
from ronde.model.home import Home


class Link:
    """`on_push` gets each Snapshot, Update and Bye. `closed` is set when the engine is gone."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_push: Callable[[Push], None],
    ) -> None:
        self._writer = writer
        self._on_push = on_push
        self._waiting: dict[int, asyncio.Future[Reply]] = {}
        self._last_id = 0
        self.closed = asyncio.Event()
        self._reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def attach(
        cls, home: Home, on_push: Callable[[Push], None], *, launch: bool = True
    ) -> "Link":
        """Raises EngineGone (worth another try), OtherVersion or another RondeError."""
        connection = try_connect(home)
        if connection is None and launch:
            connection = await asyncio.to_thread(connect_or_launch, home)
        if connection is None:
            raise EngineGone
        link = cls(
            *await asyncio.open_unix_connection(sock=connection, limit=LONGEST_MESSAGE), on_push
        )
        try:
            await link.ask(hello())
            await link.ask(Attach())
        except BaseException:
            link.close()
            raise
        return link

    async def ask(self, request: Request) -> Reply:
        """Raises UsageError for a refusal, and EngineGone."""
        if self.closed.is_set():
            raise EngineGone
        self._last_id = request.id = self._last_id + 1
        reply = self._waiting[request.id] = asyncio.get_running_loop().create_future()
        self._writer.write(encode(request))
        return checked(await reply)

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(OSError):
                while (line := await reader.readline()).endswith(b"\n"):
                    message = decode_incoming(line)
                    if not isinstance(message, Reply):
                        self._on_push(message)
                    elif not (reply := self._waiting.pop(message.id)).done():
                        reply.set_result(message)
        finally:
            self.closed.set()
            self._writer.close()
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(EngineGone())

    def close(self) -> None:
        self._writer.close()
        self._reading.cancel()
