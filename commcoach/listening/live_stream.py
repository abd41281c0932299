"""Works through a socket's chunks and commits in order. It outlives a socket that drops."""

import asyncio
import time
from dataclasses import dataclass

from commcoach.conversations.models import Session
from commcoach.limits import limits
from commcoach.listening import messages
from commcoach.listening.admission import Admission
from commcoach.listening.chunks import Chunks
from commcoach.listening.pace import PacedRecogniser
from commcoach.listening.turn_handler import Send, TurnHandler
from commcoach.services import Services
from voice.audio import PcmConverter, Samples
from voice.failure import Failure
from voice.stt.recogniser import WithHints
from voice.stt.segmenter import Rules
from voice.stt.transcriber import Transcriber

STALL_SECONDS = 2.0
RESUME_SECONDS = 30.0
CONVERTED_ON_THE_LOOP_SECONDS = 0.5
BUSY_LAG_SECONDS = 0.005
"""A chunk that waited this long for its turn on the event loop shows a busy server."""
LIVE_AFTER_SECONDS = 0.03
"""A wait this long for the next chunk shows a microphone, not a backlog."""


@dataclass(frozen=True)
class Ending:
    reason: messages.CloseReason
    failure: Failure | None = None
    detail: str = ""

    @property
    def cause(self) -> str:
        """For the operator, in more detail than the protocol's three reasons."""
        return self.failure.code if self.failure else self.detail or self.reason


_DROPPED = Ending("client", detail="dropped")


@dataclass(frozen=True)
class _Chunk:
    pcm: bytes
    arrived_at: float


@dataclass(frozen=True)
class _Dropped:
    pass


_Item = _Chunk | messages.Commit | _Dropped | Ending
_COMMIT = messages.Commit(type="commit")


class LiveStream:
    def __init__(
        self,
        services: Services,
        session: Session,
        admission: Admission,
        options: messages.Open,
        language: str,
        send: Send,
    ) -> None:
        self._send = send
        self.can_resume = admission.resume_at is not None
        self._chunks = Chunks(
            options.sample_rate,
            options.channels,
            limits.commcoach_max_unsettled_seconds,
            admission.resume_at,
        )
        self.turns = TurnHandler(services, session, admission, self._chunks, send, options)
        self._converter = PcmConverter(options.sample_rate, options.channels)
        hinted = WithHints(services.recogniser, session.instance.hints(), options.words)
        self.recogniser = PacedRecogniser(hinted)
        self._transcriber = Transcriber(
            self.recogniser,
            self.turns,
            language,
            Rules(silence=session.instance.silence_ms / 1000),
            new_detector=services.new_detector,
        )
        self._waiting: asyncio.Queue[_Item] = asyncio.Queue()
        self._last_item: _Item = _COMMIT
        self._bytes_heard = self._samples_heard = 0
        self._lag = 0.0
        self._last_ack: messages.Ack | None = None

    @property
    def is_in_turn(self) -> bool:
        return self._transcriber.is_in_turn

    async def add(self, audio: messages.Audio) -> None:
        # While the stream ends, a chunk stays unsettled. Its ack shows that the socket lives.
        if not self._is_over() and (pcm := self._chunks.accept(audio.seq, audio.chunk)):
            self.recogniser.note(self._chunks.seconds(len(pcm)))
            self._put(_Chunk(pcm, time.monotonic()))
        await self._ack(audio.seq)

    def commit(self) -> None:
        if self._last_item is not _COMMIT:
            self._put(_COMMIT)

    def end(self, ending: Ending) -> None:
        """Everything that came before is still recognised and stored first."""
        self._put(ending)

    def drop(self) -> None:
        self._put(_Dropped() if self.can_resume else _DROPPED)

    async def work(self) -> Ending:
        try:
            while True:
                match item := await self._next():
                    case _Chunk():
                        await self._hear(item)
                    case _Dropped():
                        if self.is_in_turn:  # If the client resumes, this task is cancelled.
                            await asyncio.sleep(RESUME_SECONDS)
                        self._waiting.put_nowait(_DROPPED)
                    case _:
                        await self._end_turn()
                await self._settle()
                if isinstance(item, Ending):
                    return item
        finally:
            self._last_item = _Dropped()
            await self._transcriber.close()

    def _is_over(self) -> bool:
        return isinstance(self._last_item, _Dropped | Ending)

    def _put(self, item: _Item) -> None:
        if not self._is_over():
            self._last_item = item
            self._waiting.put_nowait(item)

    async def _next(self) -> _Item:
        if not self._waiting.empty():
            await asyncio.sleep(0)  # A backlog must not keep other streams off the loop.
            return self._waiting.get_nowait()
        if self.is_in_turn:
            await self._transcriber.work_ahead(is_busy=self._lag > BUSY_LAG_SECONDS)
            patience = RESUME_SECONDS if self.can_resume else STALL_SECONDS
        else:
            self.turns.floor.release()
            patience = limits.commcoach_idle_seconds
        began = time.monotonic()
        try:
            async with asyncio.timeout(patience):
                item = await self._waiting.get()
        except TimeoutError:
            return _COMMIT if self.is_in_turn else Ending("timeout")
        if time.monotonic() - began > LIVE_AFTER_SECONDS and self._waiting.empty():
            self.recogniser.caught_up()
        return item

    async def _hear(self, chunk: _Chunk) -> None:
        self._lag = time.monotonic() - chunk.arrived_at
        self._bytes_heard += len(chunk.pcm)
        if self._chunks.seconds(len(chunk.pcm)) > CONVERTED_ON_THE_LOOP_SECONDS:
            samples = await asyncio.to_thread(self._converter.convert, chunk.pcm)
        else:
            samples = self._converter.convert(chunk.pcm)
        await self._feed(samples, chunk.arrived_at)

    async def _end_turn(self) -> None:
        await self._feed(self._converter.flush(), time.monotonic())
        self._chunks.align(self._samples_heard, self._bytes_heard)
        await self._transcriber.commit()
        self.turns.committed()

    async def _feed(self, samples: Samples, arrived_at: float) -> None:
        self._samples_heard += len(samples)
        self.turns.stopwatch.heard(len(samples), arrived_at)
        await self._transcriber.feed(samples)

    async def _settle(self) -> None:
        self._chunks.settle(self._transcriber.settled_to)
        if self.can_resume and self._last_ack and self._last_ack.settled < self._chunks.settled:
            await self._ack(self._last_ack.seq)

    async def _ack(self, seq: int) -> None:
        self._last_ack = messages.Ack(seq=seq, settled=self._chunks.settled)
        await self._send(self._last_ack)
