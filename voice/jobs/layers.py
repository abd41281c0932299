"""Channels' two layers, each without one habit that costs us under load."""

import time
from typing import Any

from channels.layers import InMemoryChannelLayer
from channels_redis.core import RedisChannelLayer


class MemoryLayer(InMemoryChannelLayer):
    """The stock layer looks through every group for each message. Once a second will do."""

    _cleaned_at = 0.0

    def _clean_expired(self) -> None:
        if (now := time.monotonic()) > self._cleaned_at + 1:
            self._cleaned_at = now
            super()._clean_expired()  # type: ignore[misc]


class RedisLayer(RedisChannelLayer):  # type: ignore[misc]
    """Delivers each message at most once.

    The stock layer keeps a backup of a message in flight, which a competing worker then takes and
    runs as well. We need no backup: a job's client sends it again if it is lost.
    """

    async def _brpop_with_clean(self, index: int, channel: str, timeout: float) -> Any:  # noqa: ASYNC109
        popped = await self.connection(index).bzpopmin(channel, timeout=timeout)
        return popped and popped[1]

    async def _clean_receive_backup(self, index: int, channel: str) -> None:
        pass
