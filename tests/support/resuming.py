"""A client that follows the documented steps for resuming."""

import json

from benchmarks.speaker import audio_message
from tests.support.client import of_type

COMMIT = None


class Resumer:
    def __init__(self, session, **options):
        self._session = session
        self._options = {"streamId": "stream-1", "reply": False, **options}
        self._sent = []
        self._seq = 0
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

    async def send(self, pcm, times=1):
        """With `times=0`, it is captured while the network is gone."""
        if pcm is COMMIT:
            frame = json.dumps({"type": "commit"})
        else:
            self._seq += 1
            frame = audio_message(self._seq, pcm)
        self._sent.append((self._seq, frame))
        for _ in range(times):
            await self.sockets[-1].socket.send(frame)

    def cut(self):
        self.sockets[-1].socket.transport.abort()

    async def finish(self):
        await self.sockets[-1].finish()
        return [final["text"] for final in self.finals]
