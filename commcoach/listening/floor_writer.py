import asyncio
import time
from contextlib import suppress

from commcoach.conversations.models import Session
from commcoach.database import DatabaseAway, query_once
from commcoach.replying import reply_state
from commcoach.replying.runner import announce_change
from voice.jobs.bus import Bus
from voice.turntaking.floor import Floor

LEASE_SECONDS = 6.0
"""Renewed while the user speaks. It only runs out if this server dies."""
JITTER_SECONDS = 0.05
"""Chunks never come quite evenly, and a change this small is not worth a write."""


class FloorWriter:
    """Copies a stream's floor to its session's row, where the replies on any server read it.

    It writes from a task of its own, so that a slow database does not delay interims.
    """

    def __init__(self, bus: Bus, session: Session, floor: Floor) -> None:
        self._bus = bus
        self._session = session
        self._floor = floor
        self._written = floor.held_until
        self._changed = asyncio.Event()
        self._writing = asyncio.Lock()

    def update(self) -> None:
        now = time.monotonic()
        old, new = max(now, self._written), max(now, self._floor.held_until)
        if old != new and abs(new - old) > JITTER_SECONDS:
            self._changed.set()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(LEASE_SECONDS / 2):
                    await self._changed.wait()
            if self._written > time.monotonic() + LEASE_SECONDS / 2:
                self._changed.set()
            await self.flush()

    async def flush(self) -> None:
        async with self._writing:
            self.update()
            if not self._changed.is_set():
                return
            self._changed.clear()
            self._written = self._floor.held_until
            seconds = min(LEASE_SECONDS, self._written - time.monotonic())
            with suppress(DatabaseAway):  # Replies cannot go on without it either.
                await query_once(reply_state.set_floor, self._session, seconds)
            await announce_change(self._bus, self._session)
