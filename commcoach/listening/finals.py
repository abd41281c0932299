from django.db import transaction

from commcoach.conversations.models import Reply, Role, Session, Turn
from commcoach.listening import messages
from commcoach.listening.chunks import Position
from commcoach.listening.seats import Seat, TakenOver
from commcoach.listening.stopwatch import Latencies
from commcoach.replying import ledger
from voice.stt.transcriber import Final


@transaction.atomic
def store_final(
    session: Session,
    seat: Seat,
    final: Final,
    position: Position,
    latencies: Latencies,
    pause_before: float | None,
    *,
    answered: bool,
) -> tuple[Turn, Reply | None]:
    """The message, the stream's position and the reply: all of them, or none."""
    session.lock()
    if earlier := session.messages.filter(key=final.segment_id).first():
        return earlier.turn, earlier.replies.last()  # The connection broke during the commit.
    if not seat.row().exists():
        raise TakenOver
    message = session.messages.create(
        key=final.segment_id,
        role=Role.USER,
        text=final.transcript.text,
        language=final.transcript.language,
    )
    message.keep_delivery(final.prosody, pause_before)
    turn = Turn.objects.create(
        message=message,
        stream=seat.stream,
        next_seq=position.seq,
        next_offset=position.offset,
        confidence=final.transcript.confidence,
        first_interim_ms=latencies.first_interim_ms,
        final_ms=latencies.final_ms,
    )
    return turn, ledger.open_reply_or_its_refusal(message) if answered else None


def final_message(turn: Turn) -> messages.Final:
    return messages.Final(
        segment_id=turn.message.key,
        text=turn.message.text,
        confidence=round(turn.confidence, 3),
        language=turn.message.language,
        settled=max(0, turn.next_seq - 1),
    )
