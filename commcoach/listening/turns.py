"""What becomes of a stream's turns: shown to the client, stored, and answered."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from commcoach.conversations.models import Session
from commcoach.database import query
from commcoach.listening import messages
from commcoach.listening.finals import store_final
from commcoach.listening.floor import Floor
from commcoach.listening.stopwatch import Stopwatch
from commcoach.replying.events import Stored, events_topic
from commcoach.replying.runner import start_reply
from commcoach.services import Services
from commcoach.wire import Wire
from voice.jobs.bus import BusDown
from voice.stt.transcriber import Final

Send = Callable[[Wire], Awaitable[None]]


class Turns:
    def __init__(self, services: Services, session: Session, send: Send, *, answered: bool) -> None:
        self._services = services
        self._session = session
        self._send = send
        self._answered = answered
        self.floor = Floor(services.bus, session)
        self.stopwatch = Stopwatch()

    async def turn_opened(self) -> None:
        self.stopwatch.turn_opened()
        self.floor.take()

    async def interim(self, segment_id: str, text: str) -> None:
        self.stopwatch.interim_sent()
        self.floor.keep()
        await self._send(messages.Interim(segment_id=segment_id, text=text))

    async def turn_ended(self, final: Final) -> None:
        if not final.transcript.text:
            await self._send(messages.Interim(segment_id=final.segment_id, text=""))
            return
        # The next turn may be in audio that is still waiting. The stream releases the floor.
        await self.floor.flush()
        message, reply = await query(
            store_final,
            self._session,
            final,
            self.stopwatch.first_interim_ms(final.speech),
            self.stopwatch.final_ms(final.speech),
            answered=self._answered,
        )
        await self._send(
            messages.Final(
                segment_id=message.key,
                text=message.text,
                confidence=round(final.transcript.confidence, 3),
                language=message.language,
            )
        )
        if reply:
            await start_reply(self._services, reply)
        else:
            with suppress(BusDown):
                topic = events_topic(self._session.id)
                await self._services.bus.publish(topic, Stored.about(message).payload())
