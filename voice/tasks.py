import asyncio
import contextvars
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from typing import Any

import structlog
from structlog.contextvars import bind_contextvars, get_contextvars

log = structlog.get_logger()


async def cancel(*tasks: asyncio.Future[Any]) -> None:
    """Cancels the tasks and waits until they have cleaned up."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def first_of[T](*racers: Awaitable[T]) -> T:
    """The result, or the exception, of whichever ends first. The others are cancelled."""
    tasks = [asyncio.ensure_future(racer) for racer in racers]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        first = next(task for task in tasks if task.done())
    finally:
        await cancel(*tasks)
    return first.result()


class Background:
    """Tasks that outlive the call that starts them, and end with their owner."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closing = asyncio.Event()

    def start[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # A request's context ties asgiref to a thread that ends with the request.
        context = contextvars.Context()
        context.run(bind_contextvars, **get_contextvars())
        task = asyncio.create_task(work, context=context)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    async def see_through[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Awaits work that goes on to its end even if the caller is cancelled."""

        async def quietly() -> asyncio.Task[T]:
            task = asyncio.create_task(work)
            await asyncio.gather(task, return_exceptions=True)
            return task

        return (await asyncio.shield(self.start(quietly()))).result()

    async def rest(self, seconds: float) -> bool:
        """A sleep that does not hold up `close`. False if that has cut it short."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._closing.wait()
        return not self._closing.is_set()

    async def close(self, grace: float = 0) -> None:
        """Gives the tasks that many seconds to finish, then cancels them."""
        self._closing.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        while self._tasks:
            await cancel(*self._tasks)
            await asyncio.sleep(0)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("task.crashed", exc_info=error)
