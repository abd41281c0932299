"""A client that follows the documented steps for resuming."""

import json

import numpy as np

from benchmarks.speaker import audio_message
from tests.support.client import of_type
from tests.support.models import english, speech
from voice.audio import RATE, to_pcm

COMMIT = None
SENTENCES = [
    "Good morning, and thank you for coming.",
    "I would like to talk about our project.",
    "Last week we missed an important meeting.",
    "The customer was very unhappy.",
    "We need a better plan for next month.",
    "Please tell me what you think.",
    "Everyone should have time to speak.",
    "My first idea is a shorter report.",
    "The second idea is a weekly call.",
    "Let us decide this before Friday.",
]


def chunks_of(*sentences):
    pcm = to_pcm(np.concatenate([np.pad(speech(text), (0, RATE)) for text in sentences]))
    return [pcm[start : start + 6400] for start in range(0, len(pcm), 6400)]


async def assert_each_once(client, resumer, session, sentences):
    finals = await resumer.finish()
    assert list(map(english, finals)) == list(map(english, sentences))
    assert await client.history(session) == [("user", text) for text in finals]


class Resumer:
    def __init__(self, session, **options):
        self._session = session
        self._options = {"streamId": "stream-1", "reply": False, **options}
        self._sent = []
        self.seq = 0
        self.sockets = []

    @property
    def finals(self):
        return [final for socket in self.sockets for final in of_type(socket.seen, "final")]

    async def connect(self, client):
        if self.sockets:
            self.sockets[-1].task.cancel()  # Whatever the old socket still brings is lost.
        settled = max((socket.settled for socket in self.sockets), default=0)
        last = {"lastSegmentId": self.finals[-1]["segmentId"]} if self.finals else {}
        self.sockets.append(await client.stream(self._session, **self._options, **last))
        for seq, frame in self._sent:
            if seq > settled:
                await self.sockets[-1].socket.send(frame)

    async def send(self, pcm, times=1, **fields):
        """With `times=0`, it is captured while the network is gone."""
        if pcm is COMMIT:
            frame = json.dumps({"type": "commit", **fields})
        else:
            self.seq += 1
            frame = audio_message(self.seq, pcm, **fields)
        self._sent.append((self.seq, frame))
        for _ in range(times):
            await self.sockets[-1].socket.send(frame)

    def cut(self):
        self.sockets[-1].socket.transport.abort()

    async def finish(self):
        await self.sockets[-1].finish()
        return [final["text"] for final in self.finals]
