"""Runs a stream for as long as it holds its admission, and says how it ended."""

import asyncio
import time
from contextlib import suppress

import structlog
from django.core.exceptions import ObjectDoesNotExist

from commcoach.conversations.access import no_such_session
from commcoach.database import DatabaseAway, query_once
from commcoach.listening.admission import LEASE, Admission, TakenOver
from commcoach.listening.live_stream import Ending, LiveStream
from voice.failure import Failure
from voice.jobs.bus import Bus
from voice.tasks import cancel, first_of

log = structlog.get_logger()

SPEAKING_FOR_SECONDS = 15
"""After its last turn. An open tab that is silent for longer takes no speaker's place."""


async def run_stream(
    bus: Bus, stream: LiveStream, admission: Admission, revoked: asyncio.Future[Ending]
) -> Ending:
    floor = stream.turns.floor
    holding = asyncio.create_task(floor.run())
    is_taken_over = False
    try:
        return await first_of(stream.work(), _keep_admitted(bus, stream, admission), revoked)
    except asyncio.CancelledError:
        if stream.is_in_turn and not stream.can_resume:
            log.error("turn.lost", cause="the server is shutting down")
        raise
    except TakenOver:
        is_taken_over = True
        return Ending("server", detail="resumed_elsewhere")
    except Failure as failure:
        return Ending("server", failure)
    except ObjectDoesNotExist:
        return Ending("server", no_such_session())
    except Exception:
        log.exception("stream.crashed")
        return Ending("server", Failure("stt_failed", "The server failed while listening."))
    finally:
        if not is_taken_over:  # Otherwise the floor and the admission are the newer socket's.
            floor.release()
            await floor.flush()
            with suppress(DatabaseAway):  # The lease runs out by itself.
                await query_once(admission.leave)
        await cancel(holding)


async def _keep_admitted(bus: Bus, stream: LiveStream, admission: Admission) -> Ending:
    topic = f"stream.{admission.stream.id}"
    async with bus.inbox(topic) as openings:
        await bus.publish(topic, {"epoch": admission.stream.epoch})
        while True:
            if opening := await openings.next(LEASE.total_seconds() / 3):
                if opening["epoch"] > admission.stream.epoch:
                    raise TakenOver
                continue
            quiet_for = time.monotonic() - stream.turns.last_spoken_at
            is_speaking = stream.is_in_turn or quiet_for < SPEAKING_FOR_SECONDS
            with suppress(DatabaseAway):
                stream.recogniser.has_a_place = await query_once(
                    admission.renew, is_speaking=is_speaking
                )
