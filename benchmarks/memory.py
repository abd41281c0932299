"""The server's memory after hours of audio through one stream, and after many dropped streams."""

import argparse
import asyncio
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from websockets.asyncio.client import ClientConnection

from benchmarks.corpus import NOISE, add_corpus_option, read_corpus
from benchmarks.deployment import Process, temporary_deployment
from benchmarks.speaker import Refused, Speaker, audio_message
from voice.audio import RATE, samples_in, to_pcm

CHUNK_SECONDS = 0.25
WINDOW_CHUNKS = 800
"""As fast as the server takes it, but under the limit on unsettled audio."""


def endless_chunks(corpus: Path) -> Iterator[bytes]:
    size = samples_in(CHUNK_SECONDS)
    for recording in itertools.cycle(r for r in read_corpus(corpus) if r.language in ("en", NOISE)):
        samples = np.pad(recording.samples, (0, RATE + -len(recording.samples) % size))
        yield from map(to_pcm, samples.reshape(-1, size))


class LongStream:
    def __init__(self, socket: ClientConnection, chunks: Iterator[bytes]) -> None:
        self._socket = socket
        self._chunks = chunks
        self._seq = self._settled = self.finals = 0

    async def send(self, minutes: float) -> None:
        for pcm in itertools.islice(self._chunks, round(minutes * 60 / CHUNK_SECONDS)):
            self._seq += 1
            await self._socket.send(audio_message(self._seq, pcm))
            await self._read_until(self._seq - WINDOW_CHUNKS)
        await self._socket.send(json.dumps({"type": "commit"}))
        await self._read_until(self._seq)

    async def _read_until(self, settled: int) -> None:
        while self._settled < settled:
            message = json.loads(await self._socket.recv())
            if message["type"] == "error":
                raise RuntimeError(message)
            self.finals += message["type"] == "final"
            self._settled = message.get("settled", self._settled)


async def drop_streams(speaker: Speaker, chunks: Iterator[bytes], count: int) -> None:
    """Each is cut without a word of farewell, after half a second of audio."""
    session = await speaker.new_session("en")
    while count:
        try:
            async with speaker.stream(session, reply=False) as socket:
                for seq in 1, 2:
                    await socket.send(audio_message(seq, next(chunks)))
                await socket.recv()
                socket.transport.abort()
            count -= 1
        except Refused:  # A dropped stream keeps its place until its last words are recognised.
            await asyncio.sleep(0.2)
    await asyncio.sleep(10)


async def measure(server: Process, speaker: Speaker, options: argparse.Namespace) -> None:
    chunks = endless_chunks(options.corpus)
    session = await speaker.new_session("en")
    async with speaker.stream(session, reply=False, streamId="long") as socket:
        stream = LongStream(socket, chunks)
        await stream.send(options.warm_up_minutes)
        await drop_streams(speaker, chunks, 100)
        print(f"after warm-up: {server.megabytes():.0f} MB", flush=True)
        await stream.send(options.minutes)
    print(f"after {options.minutes} minutes, {stream.finals} finals:", end=" ")
    print(f"{server.megabytes():.0f} MB", flush=True)
    await drop_streams(speaker, chunks, options.streams)
    print(f"after {options.streams} dropped streams: {server.megabytes():.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_option(parser)
    parser.add_argument("--warm-up-minutes", type=int, default=15)
    parser.add_argument("--minutes", type=int, default=120)
    parser.add_argument("--streams", type=int, default=1000)
    options = parser.parse_args()
    with temporary_deployment() as deployment:
        server = deployment.serve()
        asyncio.run(measure(server, Speaker(server.url, deployment.key), options))


if __name__ == "__main__":
    main()
