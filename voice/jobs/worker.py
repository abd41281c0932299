"""Takes jobs from a service's lanes and runs them on its engine, the most urgent first."""

import asyncio
import itertools
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic

import structlog
from cachetools import LRUCache

from voice.failure import Failure
from voice.hub import Model
from voice.jobs.bus import Bus, BusDown, Inbox, Payload
from voice.jobs.job import Engine, Job, Loaded, lane_channel, workers_topic
from voice.jobs.shelf import Shelf

log = structlog.get_logger()

PRELOAD_RETRY_SECONDS = 1


@dataclass(eq=False)
class _Held(Generic[Loaded]):
    job: Job
    lane: str
    reply_to: str
    result_numbers: Iterator[int]
    loaded: Loaded | None = None


class Worker(Generic[Loaded]):
    def __init__(self, bus: Bus, engine: Engine[Loaded], preload: Sequence[Model] = ()) -> None:
        self._bus = bus
        self._engine = engine
        self._preload = preload
        self._id = secrets.token_hex(4)
        self._shelf = Shelf(engine)
        self._state: Payload = {"state": "loading"}
        self._held: dict[str, _Held[Loaded]] = {}
        self._runnable: dict[str, list[_Held[Loaded]]] = {lane: [] for lane in engine.lanes}
        self._changed = asyncio.Condition()
        # A cancellation can overtake its job, and channels-redis can deliver a job twice.
        self._finished: LRUCache[str, None] = LRUCache(4096)
        self._outbox: asyncio.Queue[tuple[str, Payload]] = asyncio.Queue()
        self.listening = asyncio.Event()

    async def run(self) -> None:
        with ThreadPoolExecutor(1, self._engine.service) as thread:
            try:
                async with asyncio.TaskGroup() as self._tasks:
                    self._tasks.create_task(self._obey())
                    self._tasks.create_task(self._post())
                    self._tasks.create_task(self._warm_up())
                    self._tasks.create_task(self._work(thread))
                    for lane in self._engine.lanes:
                        self._tasks.create_task(self._pull(lane))
            finally:
                for held in self._held.values():
                    held.job.cancelled = True

    async def _warm_up(self) -> None:
        while True:
            try:
                for model in self._preload:
                    await self._shelf.get(model)
            except Failure as failure:
                self._state = {"state": "failed", "cause": failure.message}
                await asyncio.sleep(PRELOAD_RETRY_SECONDS)
            else:
                self._state = {"state": "ready"}
                return

    def _has_room(self, lane: str) -> bool:
        held = sum(held.lane == lane and held.loaded is not None for held in self._held.values())
        return held < self._engine.lanes[lane]

    async def _pull(self, lane: str) -> None:
        """Holds at most a batch, so that the rest of a backlog is left to other workers."""
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._has_room(lane))
            message = await self._bus.take(lane_channel(self._engine.service, lane))
            if message["id"] in self._finished or message["id"] in self._held:
                continue
            held = self._hold(lane, message)
            try:
                model = self._engine.model_for(lane, held.job.input)
            except Failure as failure:
                self._release(held, failure)
                continue
            if self._shelf.answers_at_once(model):
                await self._line_up(held, model)
            else:
                self._answer(held.reply_to, {"kind": "loading", "model": model.name})
                self._tasks.create_task(self._line_up(held, model))

    def _hold(self, lane: str, message: Payload) -> _Held[Loaded]:
        loop = asyncio.get_running_loop()
        reply_to = message["reply_to"]
        numbers = itertools.count()

        def emit(result: Payload) -> None:
            answer = {"kind": "result", "number": next(numbers), "result": result}
            loop.call_soon_threadsafe(self._answer, reply_to, answer)

        job = Job(message["id"], message["input"], message["deadline"], emit)
        self._held[job.id] = _Held(job, lane, reply_to, numbers)
        return self._held[job.id]

    async def _line_up(self, held: _Held[Loaded], model: Model) -> None:
        loop = asyncio.get_running_loop()
        started = loop.time()
        try:
            held.loaded = await self._shelf.get(model)
        except Failure as failure:
            self._release(held, failure)
            return
        # A first download can take longer than any deadline.
        held.job.deadline += loop.time() - started
        async with self._changed:
            self._runnable[held.lane].append(held)
            self._changed.notify_all()

    async def _work(self, thread: ThreadPoolExecutor) -> None:
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: any(self._runnable.values()))
            lane, waiting = next(item for item in self._runnable.items() if item[1])
            batch = [held for held in waiting if held.loaded is waiting[0].loaded]
            batch = batch[: self._engine.lanes[lane]]
            self._runnable[lane] = [held for held in waiting if held not in batch]
            failure = await self._run_batch(thread, lane, batch)
            async with self._changed:
                for held in batch:
                    self._release(held, held.job.failure or failure)
                self._changed.notify_all()

    async def _run_batch(
        self, thread: ThreadPoolExecutor, lane: str, batch: list[_Held[Loaded]]
    ) -> Failure | None:
        jobs = [held.job for held in batch if not held.job.abandoned]
        loaded = batch[0].loaded
        try:
            if jobs and loaded is not None:
                loop = asyncio.get_running_loop()
                await loop.run_in_executor(thread, self._engine.run, loaded, lane, jobs)
        except Failure as failure:
            return failure
        except Exception as error:
            log.exception("job.crashed", service=self._engine.service)
            return Failure("job_failed", f"The model stopped with {type(error).__name__}.")
        return None

    def _release(self, held: _Held[Loaded], failure: Failure | None) -> None:
        del self._held[held.job.id]
        self._finished[held.job.id] = None
        if held.job.abandoned:
            failure = Failure("job_failed", "The worker did not finish in time.")
        if failure:
            answer = {"kind": "failed", "code": failure.code, "message": failure.message}
            self._answer(held.reply_to, answer)
        else:
            self._answer(held.reply_to, {"kind": "done", "number": next(held.result_numbers)})

    async def _obey(self) -> None:
        while True:
            try:
                async with self._bus.inbox(workers_topic(self._engine.service)) as orders:
                    self.listening.set()
                    await self._follow(orders)
            except BusDown:
                await asyncio.sleep(1)

    async def _follow(self, orders: Inbox) -> None:
        while True:
            order = await orders.get()
            held = self._held.get(order.get("job", ""))
            if order["kind"] == "probe":
                free_lanes = [lane for lane in self._engine.lanes if self._has_room(lane)]
                presence = {"kind": "presence", "holds": bool(held), "free_lanes": free_lanes}
                self._answer(order["reply_to"], presence | self._state)
            elif held:
                held.job.cancelled = True
            else:
                self._finished[order["job"]] = None

    def _answer(self, address: str, answer: Payload) -> None:
        self._outbox.put_nowait((address, answer | {"worker": self._id}))

    async def _post(self) -> None:
        """One sender keeps a job's results in order. Its client notices any that are lost."""
        while True:
            address, answer = await self._outbox.get()
            with suppress(BusDown):
                await self._bus.send(address, answer)
