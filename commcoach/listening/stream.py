"""Works through a socket's chunks and commits in order. It outlives a socket that drops."""

import asyncio
import time
from dataclasses import dataclass

import structlog
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError

from commcoach.conversations.access import no_such_session
from commcoach.conversations.models import Session
from commcoach.listening import messages
from commcoach.listening.config import limits
from commcoach.listening.turns import Send, Turns
from commcoach.services import Services
from voice.audio import PcmConverter, Samples
from voice.failure import Failure
from voice.stt.segmenter import Rules
from voice.stt.transcriber import Transcriber
from voice.tasks import cancel

log = structlog.get_logger()

STALL_SECONDS = 2.0
CONVERTED_ON_THE_LOOP_SECONDS = 0.5


@dataclass(frozen=True)
class Ending:
    reason: messages.CloseReason
    failure: Failure | None = None


@dataclass(frozen=True)
class _Chunk:
    pcm: bytes
    arrived_at: float


class Stream:
    def __init__(
        self,
        services: Services,
        session: Session,
        options: messages.Open,
        language: str,
        send: Send,
    ) -> None:
        self._send = send
        self._turns = Turns(services, session, send, answered=options.reply)
        self._converter = PcmConverter(options.sample_rate, options.channels)
        self._bytes_a_second = 2 * options.channels * options.sample_rate
        rules = Rules(silence=session.instance.silence_ms / 1000)
        self._transcriber = Transcriber(
            services.recogniser, self._turns, language, rules, new_detector=services.new_detector
        )
        self._waiting: asyncio.Queue[_Chunk | messages.Commit | Ending] = asyncio.Queue()
        self._waiting_bytes = 0
        self._last_seq = -1
        self._is_ending = False

    async def add(self, audio: messages.Audio) -> None:
        if self._is_ending:
            return
        if audio.seq > self._last_seq:
            limit = limits.commcoach_max_backlog_seconds
            if self._waiting_bytes + len(audio.chunk) > limit * self._bytes_a_second:
                problem = f"More than {limit:g} seconds of audio are waiting. Send more slowly."
                self.end(Ending("server", Failure("limit_exceeded", problem)))
                return
            self._last_seq = audio.seq
            self._waiting_bytes += len(audio.chunk)
            self._waiting.put_nowait(_Chunk(audio.chunk, time.monotonic()))
        await self._send(messages.Ack(seq=audio.seq))

    def commit(self, commit: messages.Commit) -> None:
        if not self._is_ending:
            self._waiting.put_nowait(commit)

    def end(self, ending: Ending) -> None:
        """Everything that was acknowledged is still recognised and stored first."""
        if not self._is_ending:
            self._is_ending = True
            self._waiting.put_nowait(ending)

    async def run(self) -> Ending:
        floor = asyncio.create_task(self._turns.floor.run())
        try:
            return await self._work()
        except Failure as failure:
            return Ending("server", failure)
        except ObjectDoesNotExist:
            return Ending("server", no_such_session())
        except DatabaseError as error:
            log.error("final.unstored", cause=type(error).__name__)
            return Ending("server", Failure("stt_failed", "The database did not take the turn."))
        except Exception:
            log.exception("stream.crashed")
            return Ending("server", Failure("stt_failed", "The server failed while listening."))
        finally:
            self._is_ending = True
            await self._transcriber.close()
            self._turns.floor.release()
            await self._turns.floor.flush()
            await cancel(floor)

    async def _work(self) -> Ending:
        while True:
            item = await self._next()
            if isinstance(item, _Chunk):
                await self._hear(item)
                continue
            await self._feed(self._converter.flush(), time.monotonic())
            await self._transcriber.commit()
            if isinstance(item, Ending):
                return item

    async def _next(self) -> _Chunk | messages.Commit | Ending:
        if not self._waiting.empty():
            await asyncio.sleep(0)  # A backlog must not keep other streams off the loop.
            return self._waiting.get_nowait()
        in_turn = self._transcriber.is_in_turn
        if in_turn:
            await self._transcriber.work_ahead()
        else:
            self._turns.floor.release()
        try:
            async with asyncio.timeout(STALL_SECONDS if in_turn else limits.commcoach_idle_seconds):
                return await self._waiting.get()
        except TimeoutError:
            return messages.Commit(type="commit") if in_turn else Ending("timeout")

    async def _hear(self, chunk: _Chunk) -> None:
        self._waiting_bytes -= len(chunk.pcm)
        if len(chunk.pcm) > CONVERTED_ON_THE_LOOP_SECONDS * self._bytes_a_second:
            samples = await asyncio.to_thread(self._converter.convert, chunk.pcm)
        else:
            samples = self._converter.convert(chunk.pcm)
        await self._feed(samples, chunk.arrived_at)

    async def _feed(self, samples: Samples, arrived_at: float) -> None:
        self._turns.stopwatch.heard(len(samples), arrived_at)
        await self._transcriber.feed(samples)
