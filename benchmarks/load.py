"""One speaker's latency while others speak or flood."""

import argparse
import asyncio
import itertools
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpus import Recording, add_corpus_option, read_corpus
from benchmarks.deployment import Deployment
from benchmarks.memory import LongStream, endless_chunks
from benchmarks.speaker import Speaker
from benchmarks.speech import spread
from voice.tasks import cancel

Latencies = list[tuple[float, float]]


async def talk(speaker: Speaker, recordings: Iterator[Recording], turns: int) -> Latencies:
    session = await speaker.new_session("en")
    await asyncio.sleep(random.uniform(0, 5))
    latencies = []
    for recording in itertools.islice(recordings, turns):
        heard = await speaker.say(session, recording.samples)
        start, end = recording.speech_span
        latencies.append((min(heard.interims + heard.finals)[0] - start, heard.finals[-1][0] - end))
    return latencies


async def flood(speaker: Speaker, corpus: Path) -> None:
    session = await speaker.new_session("en")
    async with speaker.stream(session, reply=False, streamId="flood") as socket:
        await LongStream(socket, endless_chunks(corpus)).send(minutes=600)


def report(name: str, latencies: Latencies) -> None:
    print(f"{name}\n  first text: {spread([first for first, _ in latencies])}")
    print(f"  final:      {spread([final for _, final in latencies])}", flush=True)


async def measure(speaker: Speaker, options: argparse.Namespace) -> None:
    clips = [r for r in read_corpus(options.corpus) if r.language == "en" and r.seconds < 8]
    random.seed(0)
    random.shuffle(clips)
    clips = [clip for clip in clips if clip.speech_span]  # Measured now, not while timing.
    report("alone", await talk(speaker, iter(clips), options.turns))
    flooding = asyncio.create_task(flood(speaker, options.corpus))
    report("beside a flood", await talk(speaker, iter(clips), options.turns))
    if flooding.done():
        flooding.result()
    await cancel(flooding)
    await asyncio.sleep(45)  # Its backlog is still recognised.
    shared = itertools.cycle(clips)
    for count in options.speakers:
        talks = await asyncio.gather(*(talk(speaker, shared, options.turns) for _ in range(count)))
        report(f"{count} speakers", list(itertools.chain(*talks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--speakers", type=int, nargs="+", default=[4, 8])
    options = parser.parse_args()
    roomy = {"COMMCOACH_MAX_SPEAKERS": "100"}
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), roomy) as deployment:
        asyncio.run(measure(Speaker(deployment.serve().url, deployment.key), options))


if __name__ == "__main__":
    main()
