"""This checkout beside another, such as the last release, each in its own environment, in turns."""

import argparse
import asyncio
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.corpus import Recording, add_corpus_option, add_half_option, compare, sentences_in
from benchmarks.deployment import CHECKOUT, Deployment, temporary_deployment
from benchmarks.figures import Latencies, spread
from benchmarks.speaker import Heard, Speaker
from voice.audio import RATE, to_pcm

ROUNDS = 5


@dataclass
class Side:
    name: str
    deployment: Deployment
    starts: list[float] = field(default_factory=list)
    uploads: list[float] = field(default_factory=list)
    heard: list[Heard] = field(default_factory=list)

    def time_a_start(self) -> None:
        began = time.monotonic()
        server = self.deployment.serve("/readyz", "--prepare")
        self.starts.append(time.monotonic() - began)
        server.stop()


def in_turns[T](both: list[T], number: int) -> list[T]:
    """Neither is always the first."""
    return both[:: -1 if number % 2 else 1]


async def measure(sides: list[Side], clips: list[Recording], upload: bytes) -> None:
    for number in range(ROUNDS):
        for side in in_turns(sides, number):
            side.time_a_start()
    pairs = [(side, Speaker(side.deployment.serve().url, side.deployment.key)) for side in sides]
    for _, speaker in pairs:  # Loads the uploads' model, and outlasts the loading of the others.
        await speaker.transcribe(upload, "en")
    for number, clip in enumerate(clips):
        for side, speaker in in_turns(pairs, number):
            session = await speaker.new_session(clip.language)
            side.heard.append(await speaker.say(session, clip.samples))
    for number in range(ROUNDS):
        for side, speaker in in_turns(pairs, number):
            began = time.monotonic()
            await speaker.transcribe(upload, "en")
            side.uploads.append(time.monotonic() - began)
    for side in sides:
        errors = compare(clips, [heard.text for heard in side.heard]).wer
        print(f"{side.name}: word errors {errors:.1%}\n{Latencies.of(clips, side.heard)}")
        print(f"  upload of {len(upload) / 2 / RATE:.0f} s: {spread(side.uploads)}")
        print(f"  start until ready: {spread(side.starts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout in which `make run` has been run")
    add_corpus_option(parser)
    add_half_option(parser)
    parser.add_argument("--clips", type=int, default=10, help="for each of German and English")
    options = parser.parse_args()
    german, english = (sentences_in(options, language) for language in ("de", "en"))
    upload = to_pcm(np.concatenate([clip.samples for clip in english])[: 60 * RATE])
    with ExitStack() as stack:
        sides = []
        for name, folder in ("this checkout", CHECKOUT), ("the other", options.other.resolve()):
            program = [str(folder / ".venv/bin/python"), str(folder / "manage.py")]
            deployment = temporary_deployment({"PYTHONPATH": str(folder)}, program)
            sides.append(Side(name, stack.enter_context(deployment)))
        asyncio.run(measure(sides, german[: options.clips] + english[: options.clips], upload))


if __name__ == "__main__":
    main()
