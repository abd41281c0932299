"""What becomes of a stream's turns: shown to the client, stored, and answered."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from commcoach.conversations.models import Session, Turn
from commcoach.database import query
from commcoach.listening import messages
from commcoach.listening.admission import Admission
from commcoach.listening.chunks import Chunks
from commcoach.listening.finals import final_message, store_final
from commcoach.listening.floor import Floor
from commcoach.listening.stopwatch import Latencies, Stopwatch
from commcoach.replying.events import Stored, events_topic
from commcoach.replying.runner import start_reply
from commcoach.services import Services
from commcoach.telemetry import measures
from commcoach.wire import Wire
from voice.jobs.bus import BusDown
from voice.stt.segmenter import Span
from voice.stt.transcriber import EndedTurn

log = structlog.get_logger()

type Send = Callable[[Wire], Awaitable[None]]


class TurnHandler:
    def __init__(
        self,
        services: Services,
        session: Session,
        admission: Admission,
        chunks: Chunks,
        send: Send,
        options: messages.Open,
    ) -> None:
        self._services = services
        self._session = session
        self._admission = admission
        self._chunks = chunks
        self._send = send
        self._options = options
        self.floor = Floor(services.bus, session)
        self.stopwatch = Stopwatch()
        self.last_spoken_at = time.monotonic()
        self._speech_ended_at: float | None = None

    def committed(self) -> None:
        """The microphone may have been off since, so the silence in the audio is no pause."""
        self._speech_ended_at = None

    async def turn_opened(self) -> None:
        self.stopwatch.turn_opened()
        self.floor.take()

    async def interim(self, segment_id: str, text: str) -> None:
        self.stopwatch.interim_sent()
        self.floor.keep()
        await self._send(messages.Interim(segment_id=segment_id, text=text))

    async def turn_ended(self, final: EndedTurn) -> None:
        self.last_spoken_at = time.monotonic()
        if not final.transcript.text:
            await self._send(messages.Interim(segment_id=final.segment_id, text=""))
            return
        # The next turn may be in audio that is still waiting. The stream releases the floor.
        await self.floor.flush()
        # A reply's row must get its runner even if this stream is cancelled in between.
        turn = await self._services.background.see_through(self._store(final))
        await self._send(final_message(turn))

    async def _store(self, final: EndedTurn) -> Turn:
        position = self._chunks.position_of(final.end)
        latencies = self.stopwatch.read(final.speech)
        speech, ended_at = final.prosody.speech, self._speech_ended_at
        pause_before = None if ended_at is None else speech[0][0] - ended_at
        self._speech_ended_at = speech[-1][1]
        turn, reply = await query(
            store_final,
            self._session,
            self._admission,
            final,
            position,
            latencies,
            pause_before,
            self._options,
        )
        _measure(final, latencies)
        if reply:
            await start_reply(self._services, reply)
        else:
            with suppress(BusDown):
                topic = events_topic(self._session.id)
                await self._services.bus.publish(topic, Stored.about(turn.message).payload())
        return turn


def _measure(final: EndedTurn, latencies: Latencies) -> None:
    device, seconds = measures.device(), Span(final.speech[0].start, final.speech[-1].end).seconds
    log.info("turn.stored", segment=final.segment_id, seconds=seconds, **latencies._asdict())
    measures.FIRST_INTERIM.observe(device, latencies.first_interim_ms / 1000)
    measures.FINAL.observe(device, latencies.final_ms / 1000)
    measures.SEGMENT_LENGTH.observe(device, seconds)
