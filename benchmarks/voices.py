"""What the relay and the fallback chain add to a backend's own time."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from benchmarks.deployment import Deployment, free_port, temporary_deployment
from benchmarks.elevenlabs_stand_in import ElevenLabsStandIn
from benchmarks.figures import spread
from benchmarks.loopback import read_request, serving
from benchmarks.speaker import Speaker

ROUNDS = 30
SENTENCE = "Take a slow breath before you begin to answer the question. "


async def instant_coach(scope: Any, receive: Any, send: Any) -> None:
    await read_request(scope, receive)
    chunk = json.dumps({"choices": [{"index": 0, "delta": {"content": SENTENCE}}]})
    await send({"type": "http.response.start", "status": 200})
    await send(
        {"type": "http.response.body", "body": f"data: {chunk}\n\ndata: [DONE]\n\n".encode()}
    )


@asynccontextmanager
async def socket_on(
    demo: Deployment, path: str, **settings: str
) -> AsyncIterator[ClientConnection]:
    # Skipping a backend that keeps failing would hide what each failure costs.
    server = demo.serve(
        TTS_FAILURES_BEFORE_SKIPPING="1000", COMMCOACH_REPLIES_PER_MINUTE="1000", **settings
    )
    session = (await Speaker(server.url, demo.key).new_session("en")).rpartition("/")[2]
    url = f"ws{server.url.removeprefix('http')}/api_lis/{path.format(session)}"
    async with connect(f"{url}?api_key={demo.key}&session_id={session}", proxy=None) as socket:
        yield socket
    server.stop()


async def first_audio(socket: ClientConnection, kind: str, text: str) -> tuple[float, float]:
    """When the request was sent, and when its first audio came."""
    sent_at, audio_at = time.monotonic(), 0.0
    await socket.send(json.dumps({"type": kind, "payload": {"text": text}}))
    while (event := json.loads(await socket.recv()))["type"] not in ("done", "synthesis.completed"):
        if event["type"] == "error":
            raise RuntimeError(event)
        if event["type"] == "audio.chunk":
            audio_at = audio_at or time.monotonic()
    return sent_at, audio_at


async def delays(
    socket: ClientConnection, kind: str, text: str, rounds: int = ROUNDS
) -> list[float]:
    times = [await first_audio(socket, kind, text) for _ in range(rounds + 1)]
    return [audio_at - sent_at for sent_at, audio_at in times[1:]]


async def measure(demo: Deployment) -> None:
    elevenlabs = ElevenLabsStandIn()
    async with serving(elevenlabs) as voice_url, serving(instant_coach) as coach_url:
        common = {"COACH_BASE_URL": coach_url, "ELEVENLABS_API_KEY": "stand-in"}
        both = common | {"ELEVENLABS_BASE_URL": voice_url}
        async with socket_on(demo, "voiceover", **both) as socket:
            for name, text in ("one sentence", SENTENCE), ("80 sentences", SENTENCE * 80):
                times = await delays(socket, "synthesis.start", text)
                print(f"relay with an instant backend, {name}: {spread(times)}")
        async with socket_on(demo, "voiceover", TTS_BACKENDS="piper", **both) as socket:
            for name, text in ("one sentence", SENTENCE), ("ten sentences", SENTENCE * 10):
                times = await delays(socket, "synthesis.start", text, 10)
                print(f"relay with Piper, {name}: {spread(times)}")
        message = "sessions/{}/message"
        async with socket_on(demo, message, TTS_BACKENDS="piper", **both) as socket:
            print(f"reply, Piper alone: {spread(await delays(socket, 'message', 'Hi'))}")
        nobody = f"http://127.0.0.1:{free_port()}"
        async with socket_on(demo, message, ELEVENLABS_BASE_URL=nobody, **common) as socket:
            print(f"reply, primary refused: {spread(await delays(socket, 'message', 'Hi'))}")
        async with socket_on(demo, message, **both) as socket:
            for elevenlabs.usually, rounds in ("broken", ROUNDS), ("stall", 5):
                times = await delays(socket, "message", "Hi", rounds)
                print(f"reply, primary {elevenlabs.usually}: {spread(times)}")


if __name__ == "__main__":
    with temporary_deployment() as deployment:
        deployment.manage("fetchmodels", "en")
        asyncio.run(measure(deployment))
