"""Runs a stream for as long as it holds its admission, and says how it ended."""

import asyncio
import math
import time
from asyncio import shield
from contextlib import suppress

import structlog
from django.core.exceptions import ObjectDoesNotExist

from commcoach.conversations.access import no_such_session
from commcoach.database import DatabaseAway, query_once
from commcoach.listening.admission import LEASE, Admission, TakenOver
from commcoach.listening.live_stream import Ending, LiveStream
from commcoach.replying.abandoned_turns import store_abandoned_turns, streams_topic
from voice.failure import Failure
from voice.jobs.bus import Bus, BusDown
from voice.tasks import cancel, first_of

log = structlog.get_logger()

SPEAKING_FOR_SECONDS = 15
"""After its last turn. An open tab that is silent for longer takes no speaker's place."""


async def run_stream(
    bus: Bus, stream: LiveStream, admission: Admission, revoked: asyncio.Future[Ending]
) -> Ending:
    holding = asyncio.create_task(stream.turns.floor_writer.run())
    is_taken_over = False
    try:
        working = _work(bus, stream, admission)
        return await first_of(working, _keep_admitted(bus, stream, admission), revoked)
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
            stream.turns.floor.recognised_to(math.inf)
            await stream.turns.floor_writer.flush()
            with suppress(DatabaseAway):  # The lease runs out by itself.
                await query_once(admission.leave)
        await cancel(holding)


async def _work(bus: Bus, stream: LiveStream, admission: Admission) -> Ending:
    if admission.stream.epoch == 1:
        await store_abandoned_turns(bus, stream.session, admission.stream.id)
    async with bus.inbox(streams_topic(stream.session.id)) as requests:
        working = asyncio.create_task(stream.work())
        try:
            while isinstance(request := await first_of(shield(working), requests.get()), dict):
                await first_of(shield(working), stream.store_if_abandoned())
                with suppress(BusDown):
                    await bus.send(request["reply_to"], {})
            return await working
        finally:
            await cancel(working)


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
