"""A program that uses the documented routes and messages, and nothing else."""

import asyncio
import base64
import json
from contextlib import AsyncExitStack

import httpx
from websockets.asyncio.client import connect

from benchmarks.speaker import audio_message
from voice.audio import to_pcm
from voice.tasks import cancel

PATIENCE = 60


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


def written(events):
    return "".join(event["text"] for event in of_type(events, "reply.delta"))


def audio_of(events):
    return b"".join(base64.b64decode(event["audio"]) for event in of_type(events, "audio.chunk"))


def spoken(events):
    """What a `SpellingVoice` said, sentence by sentence."""
    return [audio_of([event]).decode("utf-16-le") for event in of_type(events, "audio.chunk")]


class Reader:
    """Collects a connection's messages in the background."""

    def __init__(self, messages):
        self.seen = []
        self._unread = asyncio.Queue()
        self.task = asyncio.create_task(self._collect(messages))

    async def _collect(self, messages):
        try:
            async for message in messages:
                self.seen.append(message)
                self._unread.put_nowait(message)
        finally:
            self._unread.put_nowait(None)

    async def through(self, kind, **fields):
        """The unread messages, up to and including the first such one."""
        read = []
        async with asyncio.timeout(PATIENCE):
            while (message := await self._unread.get()) is not None:
                read.append(message)
                if message.items() >= {"type": kind, **fields}.items():
                    return read
        raise AssertionError(f"Ended without {kind} {fields}: {str(read)[-2000:]}")

    async def next(self, kind, **fields):
        return (await self.through(kind, **fields))[-1]


class Speech(Reader):
    def __init__(self, socket):
        super().__init__(json.loads(frame) async for frame in socket)
        self.socket = socket
        self.seq = 0

    async def send(self, kind, **fields):
        await self.socket.send(json.dumps({"type": kind, **fields}))

    async def say(self, samples, chunk=1600, **fields):
        await self.send_pcm(to_pcm(samples), 2 * chunk, **fields)

    async def send_pcm(self, pcm, size, **fields):
        for start in range(0, len(pcm), size):
            self.seq += 1
            await self.socket.send(audio_message(self.seq, pcm[start : start + size], **fields))

    @property
    def settled(self):
        return max((message.get("settled", 0) for message in self.seen), default=0)

    async def finish(self):
        """Closes the stream, and returns the texts of all its finals."""
        await self.send("close")
        await self.through("closed", reason="client")
        return [final["text"] for final in of_type(self.seen, "final")]

    async def refusal(self):
        """The error that ends the stream."""
        *_, error, closed = await self.through("closed")
        assert (error["type"], closed["reason"]) == ("error", "server")
        return error


class Envelopes(Speech):
    """A synthesis socket. Its messages are flattened, the payload's fields beside the type."""

    session_id = "s1"

    def __init__(self, socket):
        frames = (json.loads(frame) async for frame in socket)
        Reader.__init__(self, ({**frame, **frame["payload"]} async for frame in frames))
        self.socket = socket

    async def send(self, kind, **payload):
        await super().send(kind, session_id=self.session_id, payload=payload)

    async def synthesise(self, text, **payload):
        await self.send("synthesis.start", text=text, **{"avatar_id": "coach", **payload})
        return await self.through("synthesis.completed")

    async def close_code(self):
        await self.socket.wait_closed()
        return self.socket.close_code


class Client(AsyncExitStack):
    def __init__(self, url, key=None, instance="demo"):
        super().__init__()
        self.url = url
        self.key = key
        self.prefix = f"/api/commcoach/{instance}"
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.AsyncClient(
            base_url=url, headers=self.headers, timeout=PATIENCE, trust_env=False, verify=False
        )
        self.push_async_callback(self.http.aclose)

    async def session(self, **options):
        """The new session's path."""
        response = await self.http.post(f"{self.prefix}/sessions", json=options)
        assert response.status_code == 201, response.text
        return f"{self.prefix}/sessions/{response.json()['id']}"

    async def history(self, session):
        messages = (await self.http.get(f"{session}/messages")).json()["messages"]
        return [(message["role"], message["text"]) for message in messages]

    async def sse(self, method, path, **request):
        response = await self.enter_async_context(self.http.stream(method, path, **request))
        assert response.status_code == 200, await response.aread()
        assert response.headers["content-type"] == "text/event-stream"
        lines = response.aiter_lines()
        reader = Reader(json.loads(line[5:]) async for line in lines if line.startswith("data:"))
        reader.response = response
        self.push_async_callback(cancel, reader.task)
        return reader

    async def events(self, session):
        events = await self.sse("GET", f"{session}/events")
        await events.next("state")
        return events

    async def post(self, session, text, **fields):
        return await self.sse("POST", f"{session}/message/stream", json={"text": text, **fields})

    async def ask(self, session, text, **fields):
        return await (await self.post(session, text, **fields)).through("done")

    async def upload(self, session, recording, **request):
        reader = await self.sse("POST", f"{session}/audio/stream", content=recording, **request)
        return await reader.through("done")

    async def socket(self, path, kind=Speech, **headers):
        url = f"ws{self.url.removeprefix('http')}{path}"
        connection = connect(
            url, additional_headers=self.headers | headers, proxy=None, max_queue=None
        )
        speech = kind(await self.enter_async_context(connection))
        self.push_async_callback(cancel, speech.task)
        return speech

    async def envelopes(self, path, session_id="s1", **headers):
        socket = await self.socket(path, Envelopes, **headers)
        socket.session_id = session_id
        return socket

    async def relay(self, session):
        session_id = session.rpartition("/")[2]
        return await self.envelopes(f"/api_lis/voiceover?session_id={session_id}", session_id)

    async def connect(self, session, **headers):
        return await self.socket(f"{session}/stt/stream", **headers)

    async def stream(self, session, **options):
        speech = await self.connect(session)
        await speech.send("open", **{"codec": "pcm16", "sampleRate": 16000, **options})
        await speech.next("status")
        return speech
