from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict

from voice.jobs.bus import Bus
from voice.jobs.client import run_job
from voice.tts.synthesiser import Audio, Utterance

DEADLINE_SECONDS = 120


class WorkerSynthesiser:
    """A backend whose model runs in a `tts` worker."""

    def __init__(self, bus: Bus, backend: str) -> None:
        self._bus = bus
        self._backend = backend

    async def speak(self, utterance: Utterance) -> AsyncGenerator[Audio]:
        service = f"tts.{self._backend}"
        job = run_job(self._bus, service, "speak", asdict(utterance), seconds=DEADLINE_SECONDS)
        async with aclosing(job):
            async for result in job:
                yield Audio(result["pcm"], self._backend)
