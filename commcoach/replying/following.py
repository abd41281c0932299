"""Reading replies, from whichever process runs them. `None` means that nothing has happened."""

from collections.abc import AsyncGenerator
from datetime import timedelta

from django.utils import timezone

from commcoach.conversations.models import Reply, Session
from commcoach.database import query
from commcoach.replying import reply_state
from commcoach.replying.events import (
    Delta,
    Event,
    State,
    Stored,
    closing_events,
    events_topic,
    followers_topic,
)
from commcoach.replying.runner import REPLAY_SECONDS
from voice.jobs.bus import Bus, Payload

type Events = AsyncGenerator[Payload | None]

QUIET_SECONDS = 1.0


async def follow_reply(bus: Bus, reply: Reply) -> Events:
    """One reply from its beginning: from its runner while that lives, else from its row."""
    has_begun = False
    long_ago = timezone.now() - timedelta(seconds=REPLAY_SECONDS)
    async with bus.inbox() as inbox:
        while not (reply.ended_at and reply.ended_at < long_ago):
            if not has_begun:
                await bus.publish(followers_topic(reply), {"address": inbox.address})
            while event := await inbox.next(QUIET_SECONDS):
                has_begun = True
                yield event
                if event["type"] == "done":
                    return
            if reply.ended_at:  # It had ended before this wait, so nothing is on its way.
                break
            reply = await query(reply_state.current, reply)
            yield None
    reply = await query(reply_state.current, reply)
    for stored in closing_events(reply) if has_begun else _retold(reply):
        yield stored.of(reply).payload()


async def follow_session(bus: Bus, session: Session) -> Events:
    async with bus.inbox(events_topic(session.id)) as inbox:
        latest = await query(reply_state.latest_reply, session)
        yield _state(latest).payload()
        running = {str(latest.key)} if latest and not latest.ended_at else set()
        overdue: list[Reply] = []
        while True:
            while event := await inbox.next(QUIET_SECONDS):
                if event["type"] == "done":
                    running.discard(event["replyId"])
                elif "replyId" in event:
                    running.add(event["replyId"])
                yield event
            # A reply whose server died has nobody else to send its `done`.
            for reply in overdue:
                if str(reply.key) in running:
                    running.remove(str(reply.key))
                    for closing in closing_events(reply):
                        yield closing.of(reply).payload()
            overdue = await query(reply_state.ended_among, session, running) if running else []
            yield None


def _state(reply: Reply | None) -> State:
    if reply is None:
        return State(state="idle")
    return State(state=reply.outcome if reply.ended_at else "running").of(reply)


def _retold(reply: Reply) -> list[Event]:
    text = [Delta(text=reply.answer.text)] if reply.answer else []
    return [Stored.about(reply.question), *text, *closing_events(reply)]
