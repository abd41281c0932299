"""Messages between the parts of the system, in one process or many, over the channel layer."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog
from channels.exceptions import ChannelFull
from channels.layers import BaseChannelLayer
from redis.exceptions import RedisError

from voice.failure import Failure
from voice.tasks import Background

log = structlog.get_logger()

type Payload = dict[str, Any]

LAYER_ERRORS = (RedisError, OSError, ChannelFull)
RETRY_SECONDS = 0.5
REJOIN_SECONDS = 5
SEND_SECONDS = 5


class BusDown(Failure):
    def __init__(self) -> None:
        super().__init__("unavailable", "The server cannot reach Redis. Try again in a moment.")


@asynccontextmanager
async def _reaching_the_layer() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(SEND_SECONDS):
            yield
    except LAYER_ERRORS as error:
        raise BusDown from error


class Inbox(asyncio.Queue[Payload]):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.address = address

    async def next(self, seconds: float) -> Payload | None:
        """The next message, or None if there is none within that time."""
        try:
            async with asyncio.timeout(seconds):
                return await self.get()
        except TimeoutError:
            return None


class Bus:
    """One per process.

    A single reader sorts everything that arrives into local inboxes, because cancelling a
    `receive` on channels-redis can lose a message. Waiting on an inbox is safe to cancel.
    """

    def __init__(self, layer: BaseChannelLayer) -> None:
        self.layer = layer
        self._channel = ""
        self._inboxes: dict[str, Inbox] = {}
        self._topics: dict[str, set[Inbox]] = {}
        self._joined: set[str] = set()
        self._membership = asyncio.Lock()
        self._was_away = asyncio.Event()
        self._tasks = Background()

    async def start(self) -> None:
        self._channel = await self.layer.new_channel()
        self._tasks.start(self._read())
        self._tasks.start(self._keep_joined())

    async def close(self) -> None:
        await self._tasks.close()

    @asynccontextmanager
    async def inbox(self, *topics: str) -> AsyncIterator[Inbox]:
        """An inbox for what is sent to its address or published on any of the topics."""
        inbox = Inbox(f"{self._channel} {secrets.token_hex(8)}")
        self._inboxes[inbox.address] = inbox
        for topic in topics:
            self._topics.setdefault(topic, set()).add(inbox)
        try:
            for topic in topics:
                await self._join(topic)
            yield inbox
        finally:
            del self._inboxes[inbox.address]
            for topic in topics:
                self._topics[topic].discard(inbox)
                if not self._topics[topic]:
                    del self._topics[topic]

    async def send(self, address: str, payload: Payload) -> None:
        channel = address.partition(" ")[0]
        message = {"type": "bus", "to": address, "payload": payload}
        if channel == self._channel:
            self._deliver(message)
        else:
            await self.enqueue(channel, message)

    async def publish(self, topic: str, payload: Payload) -> None:
        async with _reaching_the_layer():
            await self.layer.group_send(topic, {"type": "bus", "topic": topic, "payload": payload})

    async def enqueue(self, channel: str, message: Payload) -> None:
        """Leaves a message for whichever process takes from that channel first."""
        async with _reaching_the_layer():
            await self.layer.send(channel, message)

    async def take(self, channel: str) -> Payload:
        """The channel's next message, however long Redis is away. Cancel only to shut down."""
        warned = False
        while True:
            try:
                return await self.layer.receive(channel)
            except LAYER_ERRORS as error:
                if not warned:
                    log.warning("bus.disconnected", cause=str(error))
                warned = True
                self._was_away.set()
                await asyncio.sleep(RETRY_SECONDS)

    async def _read(self) -> None:
        while True:
            self._deliver(await self.take(self._channel))

    def _deliver(self, message: Payload) -> None:
        if "topic" in message:
            for inbox in self._topics.get(message["topic"], ()):
                inbox.put_nowait(message["payload"])
        elif message["to"] in self._inboxes:
            self._inboxes[message["to"]].put_nowait(message["payload"])

    async def _join(self, topic: str) -> None:
        async with _reaching_the_layer(), self._membership:
            await self.layer.group_add(topic, self._channel)
            self._joined.add(topic)

    async def _keep_joined(self) -> None:
        """Memberships expire, and a restarted Redis has forgotten them. Unused ones end here."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(REJOIN_SECONDS):
                    await self._was_away.wait()
            self._was_away.clear()
            try:
                for topic in list(self._joined):
                    await self._renew_or_leave(topic)
            except BusDown:  # The reader logs an outage.
                await asyncio.sleep(RETRY_SECONDS)
                self._was_away.set()

    async def _renew_or_leave(self, topic: str) -> None:
        async with _reaching_the_layer(), self._membership:
            if topic in self._topics:
                await self.layer.group_add(topic, self._channel)
            else:
                await self.layer.group_discard(topic, self._channel)
                self._joined.discard(topic)
