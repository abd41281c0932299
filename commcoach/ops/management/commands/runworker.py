import asyncio
import signal
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from commcoach.ops import event_loop
from commcoach.ops.engines import KINDS, engines_for
from commcoach.ops.runtime import open_bus
from commcoach.ops.workers import start_workers
from voice.jobs.job import Engine
from voice.tasks import Background, first_of


class Command(BaseCommand):
    """Replaces Channels' command, whose worker takes a whole backlog for itself."""

    help = "Runs inference workers that take their jobs from Redis."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kinds", nargs="+", choices=KINDS)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, the workers run inside the server.")
        if not (engines := engines_for(options["kinds"])):
            raise CommandError("With these settings there is no local model for this worker.")
        event_loop.run(self._work(engines))

    async def _work(self, engines: Sequence[Engine[Any]]) -> None:
        signals: asyncio.Queue[None] = asyncio.Queue()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, None)
        async with AsyncExitStack() as stack:
            bus, tasks = await open_bus(stack), Background()
            stack.push_async_callback(tasks.close)
            if workers := await first_of(start_workers(bus, engines, tasks), signals.get()):
                self._say(f"Working on {', '.join(engine.service for engine in engines)}")
                if await first_of(signals.get(), *(worker.ended.wait() for worker in workers)):
                    raise CommandError("A worker has crashed.")  # So that it is restarted.
                self._say("Finishing the running jobs. Another signal gives them up.")
                await first_of(asyncio.gather(*(w.finish() for w in workers)), signals.get())

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
