import asyncio
from collections import deque
from contextlib import suppress

from voice.jobs.bus import Bus, BusDown, Payload


class Outbox:
    """Sends a worker's answers in the order in which they were added, from whichever thread.

    Handing them over through the loop's callbacks would not do: awaiting a thread that has already
    ended returns at once, so a job's end could overtake its results, and its client would send the
    job again.
    """

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._loop = asyncio.get_running_loop()
        self._answers: deque[tuple[str, Payload]] = deque()
        self._has_answers, self._has_sent = asyncio.Event(), asyncio.Event()

    def add(self, address: str, answer: Payload) -> None:
        self._answers.append((address, answer))
        self._loop.call_soon_threadsafe(self._has_answers.set)

    async def keep_sending(self) -> None:
        while await self._has_answers.wait():
            self._has_answers.clear()
            while self._answers:
                with suppress(BusDown):  # A job's client notices what is lost.
                    await self._bus.send(*self._answers[0])
                self._answers.popleft()
            self._has_sent.set()

    async def emptied(self) -> None:
        while self._answers:
            self._has_sent.clear()
            await self._has_sent.wait()
