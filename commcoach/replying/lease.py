import asyncio

from commcoach.conversations.models import Reply
from commcoach.database import query
from commcoach.replying import reply_state
from voice.jobs.bus import Inbox


class Lease:
    """A running reply's view of its row: kept alive, and read again whenever something changes."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._standing = reply_state.Standing(False, is_queued=True, held_for=0, is_speaking=False)
        self._updated = asyncio.Condition()

    async def keep_until_decided(self, changes: Inbox) -> None:
        renewal = reply_state.RENEW_AFTER.total_seconds()
        while True:
            async with self._updated:
                await self._check_in(to_speak=False)
            if self._standing.is_decided:
                return
            await changes.next(min(renewal, self._standing.held_for or renewal))
            while not changes.empty():
                changes.get_nowait()

    async def wait_for_turn(self) -> None:
        async with self._updated:
            await self._updated.wait_for(lambda: not self._standing.is_queued)

    async def wait_for_floor(self, *, to_speak: bool = False) -> None:
        while not self._standing.is_speaking:
            async with self._updated:
                await self._updated.wait_for(self._has_floor)
                if not to_speak:
                    return
                await self._check_in(to_speak=True)

    def _has_floor(self) -> bool:
        return not (self._standing.is_decided or self._standing.held_for)

    async def _check_in(self, *, to_speak: bool) -> None:
        self._standing = await query(reply_state.check_in, self._reply, to_speak=to_speak)
        self._updated.notify_all()
