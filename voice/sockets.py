"""The base of our socket consumers."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer

from voice.failure import Failure
from voice.tasks import Background

GOING_AWAY = 1001


def headers_of(scope: Mapping[str, Any]) -> dict[str, str]:
    return {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}


class Socket(AsyncWebsocketConsumer):
    largest_message = 2**20

    def __init__(self) -> None:
        super().__init__()
        self.tasks = Background()
        self.is_gone = False
        self.close_code: int | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # Channels' own loop makes a task for each message, waits for the one thread that all
        # consumers share, and skips `disconnect` when a handler raises or the server shuts down.
        self.scope, self.base_send = scope, send
        try:
            while (message := await receive())["type"] != "websocket.disconnect":
                await getattr(self, get_handler_name(message))(message)
                await asyncio.sleep(0)  # One socket's backlog must not keep others off the loop.
            self.close_code = message.get("code")
        except asyncio.CancelledError:
            await self.shutting_down()
            raise
        finally:
            self.is_gone = True
            self.gone()
            await self.tasks.close()

    def check_size(self, frame: str | bytes | None) -> None:
        if len(frame or "") > self.largest_message:
            megabytes = self.largest_message // 2**20
            raise Failure("limit_exceeded", f"The message is larger than {megabytes} MB.")

    async def shutting_down(self) -> None:
        await self.hang_up(GOING_AWAY)

    def gone(self) -> None:
        """Called once, however the socket ends."""

    async def send_text(self, text: str) -> None:
        if not self.is_gone:
            with suppress(Disconnected):  # The client closed, and the news is on its way.
                await self.send(text)

    async def hang_up(self, code: int = 1000) -> None:
        if not self.is_gone:
            self.is_gone = True
            await self.close(code)


class UnknownRoute(Socket):
    """Without it, Channels answers an unknown path with a 500."""

    async def connect(self) -> None:
        await self.close()
