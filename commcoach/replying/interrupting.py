"""Stops replies, and cuts their stored text down to what the user heard."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction

from commcoach.conversations.models import CutShort, Outcome, Reply, Session
from commcoach.database import query
from commcoach.replying import reply_state
from commcoach.replying.events import Changed, changes_topic, events_topic
from commcoach.replying.runner import announce_change, start_reply
from commcoach.services import Services
from voice.jobs.bus import BusDown

LOOK_AGAIN_SECONDS = 0.5


async def interrupt(
    services: Services, session: Session, key: UUID | None, played_ms: float | None
) -> None:
    """Without a key, whatever runs or still plays. Returns once the history is up to date."""

    async def change_and_draft_again() -> tuple[list[str], list[Changed]]:
        running, changes, redraft = await query(_interrupt, session, key, played_ms)
        if redraft:
            await start_reply(services, redraft)
        return running, changes

    running, changes = await services.background.see_through(change_and_draft_again())
    bus = services.bus
    with suppress(BusDown):  # The rows have changed, and the replies will see that.
        for change in changes:
            await bus.publish(events_topic(session.id), change.payload())
        if running:
            async with bus.inbox(changes_topic(session.id)) as endings:
                await announce_change(bus, session)
                while len(await query(reply_state.ended_among, session, running)) < len(running):
                    await endings.next(LOOK_AGAIN_SECONDS)


@transaction.atomic
def _interrupt(
    session: Session, key: UUID | None, played_ms: float | None
) -> tuple[list[str], list[Changed], Reply | None]:
    session.lock()
    rows = reply_state.interruptible(session, key)
    meant = next((row for row in rows if row.speaking_since and not row.ended_at), None)
    running, changes = [], []
    for row in rows:
        is_meant = played_ms is not None and row == (meant or rows[-1])
        row.note_played(played_ms if is_meant else None)
        if not row.ended_at:
            row.outcome = row.outcome or Outcome.INTERRUPTED
            running.append(str(row.key))
        elif change := _cut_down(row):
            changes.append(change)
        row.save()
    # Its prompt held sentences that the user has not heard.
    draft = reply_state.drafts(session).last() if changes else None
    return running, changes, draft and reply_state.open_reply_or_its_refusal(draft.question)


def _cut_down(row: Reply) -> Changed | None:
    """For a reply that had been sent whole."""
    if not (answer := row.answer) or not row.sentences or (row.played_ms or 0) >= row.audio_ms:
        return None
    if (heard := row.heard_part_of(answer.text)) == answer.text and answer.cut_short:
        return None  # It has been reported before.
    if row.outcome == Outcome.COMPLETE:
        row.outcome = Outcome.INTERRUPTED
    answer.text = heard
    answer.cut_short = answer.cut_short or CutShort.INTERRUPTED
    change = Changed.about(answer)
    if answer.text:
        answer.save()
    else:
        row.answer = None
        answer.delete()
    return change
