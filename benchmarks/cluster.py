"""What Redis costs, how many streams one server carries, and how workers add up."""

import argparse
import asyncio
import itertools
import json
import random
import sys
import time
from collections.abc import Sequence

import numpy as np
from websockets.asyncio.client import ClientConnection

from benchmarks.corpus import Recording, add_corpus_option, read_corpus
from benchmarks.deployment import LISTENING_ONLY, Deployment, Process, temporary_deployment
from benchmarks.figures import spread
from benchmarks.speaker import CHUNK_SECONDS, Speaker, audio_message
from benchmarks.stores import Postgres, Redis
from voice.audio import samples_in, to_pcm

ROOMY = {"COMMCOACH_MAX_SPEAKERS": "1000", "COMMCOACH_MAX_STREAMS_PER_USER": "1000"}
INSTANT = [sys.executable, "-m", "benchmarks.instant_server"]


def chunks_of(recording: Recording, silence: float = 0) -> list[bytes]:
    size = samples_in(CHUNK_SECONDS)
    samples = np.pad(recording.samples, (0, samples_in(silence) + -len(recording.samples) % size))
    return list(map(to_pcm, samples.reshape(-1, size)))


async def commit_to_final(socket: ClientConnection, chunks: list[bytes], seq: int) -> float:
    """All audio has been read by then, so this is the job's way there and back, and the storing."""
    for number, pcm in enumerate(chunks, seq):
        await socket.send(audio_message(number, pcm))
    await asyncio.sleep(0.2)
    began = time.monotonic()
    await socket.send(json.dumps({"type": "commit"}))
    while json.loads(await socket.recv())["type"] != "final":
        pass
    return time.monotonic() - began


async def redis_cost(clips: Sequence[Recording], options: argparse.Namespace) -> None:
    # Cut off in mid-word, so that no speculation has the answer ready.
    turns = [chunks_of(clip)[: int(sum(clip.speech_span) / 2 / CHUNK_SECONDS)] for clip in clips]
    with Redis() as redis, temporary_deployment(LISTENING_ONLY, INSTANT) as demo:
        demo.start("runworker", "stt", REDIS_URL=redis.url)
        for name, server in (
            ("in one process", demo.serve()),
            ("on Redis", demo.serve(REDIS_URL=redis.url)),
        ):
            speaker = Speaker(server.url, demo.key)
            times = []
            for turn in turns[:40]:
                async with speaker.stream(await speaker.new_session("en"), reply=False) as socket:
                    times.append(await commit_to_final(socket, turn, 1))
            print(f"commit to final, {name}: {spread(times)}", flush=True)


async def stream_live(
    speaker: Speaker, chunks: list[bytes], everyone: asyncio.Barrier, seconds: int
) -> list[float]:
    """Each ack's delay. The first second is a warm-up."""
    frames = [audio_message(seq, pcm) for seq, pcm in enumerate(chunks[: seconds * 10])]
    await asyncio.sleep(random.uniform(0, 10))
    async with speaker.stream(await speaker.new_session("en"), reply=False) as socket:
        await everyone.wait()
        began = time.monotonic() + random.uniform(0, CHUNK_SECONDS)
        sent_at: list[float] = []

        async def play() -> None:
            for seq, frame in enumerate(frames):
                await asyncio.sleep(began + seq * CHUNK_SECONDS - time.monotonic())
                sent_at.append(time.monotonic())
                await socket.send(frame)

        playing, delays = asyncio.create_task(play()), list[float]()
        while len(delays) < len(frames):
            if (message := json.loads(await socket.recv()))["type"] == "ack":
                delays.append(time.monotonic() - sent_at[message["seq"]])
            elif message["type"] == "error":
                raise RuntimeError(message)
        await playing
        await everyone.wait()
        await everyone.wait()
    return delays[10:]


async def many_streams(clips: Sequence[Recording], options: argparse.Namespace) -> None:
    speech = list(itertools.chain(*(chunks_of(clip, silence=2) for clip in clips)))
    talking = sum(end - start for start, end in (clip.speech_span for clip in clips))
    print(f"each stream has speech {talking / len(speech) / CHUNK_SECONDS:.0%} of the time")
    with Postgres() as postgres:
        settings = ROOMY | LISTENING_ONLY | {"DATABASE_URL": postgres.url}
        with temporary_deployment(settings, INSTANT) as demo:
            for count in options.streams:
                await _carry(demo, demo.serve(), speech, count, options.seconds)


async def _carry(
    demo: Deployment, server: Process, speech: list[bytes], count: int, seconds: int
) -> None:
    speaker, everyone = Speaker(server.url, demo.key), asyncio.Barrier(count + 1)
    await stream_live(speaker, speech, asyncio.Barrier(1), 5)
    before = server.megabytes()
    starts = (random.randrange(len(speech) - seconds * 10) for _ in range(count))
    streams = asyncio.gather(*(stream_live(speaker, speech[s:], everyone, seconds) for s in starts))
    await everyone.wait()
    used, began = server.cpu_seconds(), time.monotonic()
    await everyone.wait()
    load = (server.cpu_seconds() - used) / (time.monotonic() - began)
    each = (server.megabytes() - before) / count
    await everyone.wait()
    acks = list(itertools.chain(*await streams))
    print(f"{count} streams: acks {spread(acks)}; {each:.2f} MB each; {load:.0%} of a core")
    server.stop()


async def finals_a_second(speaker: Speaker, clips: Sequence[Recording]) -> float:
    """Six clients keep the workers busy. Each sends a clip whole, so that it gets no interims."""
    waiting = iter([audio_message(1, b"".join(chunks_of(clip, silence=2))) for clip in clips])

    async def client(session: str) -> None:
        for frame in waiting:
            async with speaker.stream(session, reply=False) as socket:
                await socket.send(frame)
                while json.loads(await socket.recv())["type"] != "final":
                    pass

    sessions = [await speaker.new_session("en") for _ in range(6)]
    began = time.monotonic()
    await asyncio.gather(*map(client, sessions))
    return len(clips) / (time.monotonic() - began)


async def more_workers(clips: Sequence[Recording], options: argparse.Namespace) -> None:
    with Redis() as redis, Postgres() as postgres:
        shared = {"REDIS_URL": redis.url, "DATABASE_URL": postgres.url, "STT_THREADS": "1"}
        with temporary_deployment(ROOMY | shared) as demo:
            speaker, rates = Speaker(demo.serve(until="/healthz").url, demo.key), []
            for count in 1, 2:
                demo.start("runworker", "stt").wait_for_log("worker.ready", "service=stt\n")
                rates.append(await finals_a_second(speaker, clips))
                print(f"{count} one-thread workers: {rates[-1]:.2f} clips a second", flush=True)
            print(f"ratio: {rates[1] / rates[0]:.2f}")


async def start_up(clips: Sequence[Recording], options: argparse.Namespace) -> None:
    with Redis() as redis, temporary_deployment({"REDIS_URL": redis.url}) as demo:
        for name, settings in (
            ("default voices", {}),
            ("ElevenLabs and a remote coach", LISTENING_ONLY),
        ):
            times = []
            for _ in range(3):
                began = time.monotonic()
                server = demo.serve("/healthz", **settings)
                times.append(time.monotonic() - began)
                server.stop()
            print(f"a server without workers starts, with {name}: {spread(times)}", flush=True)


PARTS = {"start": start_up, "redis": redis_cost, "streams": many_streams, "workers": more_workers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--streams", type=int, nargs="+", default=[200])
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    random.seed(0)
    clips = [r for r in read_corpus(options.corpus) if r.language == "en" and r.seconds < 8]
    random.shuffle(clips)
    clips = [clip for clip in clips if clip.speech_span]  # Measured now, not while timing.
    for part in options.parts:
        asyncio.run(PARTS[part](clips, options))


if __name__ == "__main__":
    main()
