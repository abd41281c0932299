import asyncio
from contextlib import suppress

from commcoach.conversations.models import Session
from commcoach.database import DatabaseAway, query_once
from commcoach.replying import reply_state
from commcoach.replying.runner import announce_change
from voice.jobs.bus import Bus

WITHOUT_WORDS_SECONDS = 2.0
WITH_WORDS_SECONDS = 6.0
"""Renewed while the turn lasts. It only runs out if this server dies."""


class Floor:
    """Holds the session's replies back while the user speaks.

    It writes from a task of its own, so that a slow database does not delay interims.
    """

    def __init__(self, bus: Bus, session: Session) -> None:
        self._bus = bus
        self._session = session
        self._seconds = 0.0
        self._changed = asyncio.Event()
        self._writing = asyncio.Lock()

    def take(self) -> None:
        self._seconds = WITHOUT_WORDS_SECONDS
        self._changed.set()

    def keep(self) -> None:
        self._change_to(WITH_WORDS_SECONDS)

    def release(self) -> None:
        self._change_to(0)

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(WITH_WORDS_SECONDS / 2):
                    await self._changed.wait()
            if self._seconds == WITH_WORDS_SECONDS:
                self._changed.set()
            await self.flush()

    async def flush(self) -> None:
        async with self._writing:
            if not self._changed.is_set():
                return
            self._changed.clear()
            with suppress(DatabaseAway):  # Replies cannot go on without it either.
                await query_once(reply_state.set_floor, self._session, self._seconds)
            await announce_change(self._bus, self._session)

    def _change_to(self, seconds: float) -> None:
        if seconds != self._seconds:
            self._seconds = seconds
            self._changed.set()
