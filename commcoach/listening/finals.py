from django.db import transaction

from commcoach.conversations.models import Reply, Role, Session, Turn
from commcoach.listening import messages
from commcoach.listening.admission import Admission, TakenOver
from commcoach.listening.chunks import Position
from commcoach.listening.stopwatch import Latencies
from commcoach.replying import reply_state
from voice.stt.transcriber import EndedTurn
from voice.stt.words import TimedWord, Word


@transaction.atomic
def store_final(
    session: Session,
    admission: Admission,
    final: EndedTurn,
    position: Position,
    latencies: Latencies,
    pause_before: float | None,
    options: messages.Open,
) -> tuple[Turn, Reply | None]:
    """The message, the stream's position and the reply: all of them, or none."""
    session.lock()
    if earlier := session.messages.filter(key=final.segment_id).first():
        return earlier.turn, earlier.replies.last()  # The connection broke during the commit.
    if not admission.row().exists():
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
        stream=admission.stream,
        next_seq=position.seq,
        next_offset=position.offset,
        confidence=final.transcript.confidence,
        words=_from_the_turns_start(final) if options.words else None,
        first_interim_ms=latencies.first_interim_ms,
        final_ms=latencies.final_ms,
    )
    if options.reply and options.turn_end == "pause":
        return turn, reply_state.open_reply_or_its_refusal(message)
    if options.reply:  # The user had more to say after all.
        reply_state.supersede_drafts(session)
    return turn, None


def _from_the_turns_start(final: EndedTurn) -> list[Word]:
    """The stream's own clock starts again with each socket, so it would mean nothing."""
    began = final.prosody.speech[0][0]
    return [word.later(-began) for word in final.transcript.words]


def final_message(turn: Turn) -> messages.Final:
    return messages.Final(
        segment_id=turn.message.key,
        text=turn.message.text,
        confidence=round(turn.confidence, 3),
        language=turn.message.language,
        settled=max(0, turn.next_seq - 1),
        words=turn.words and [TimedWord.of(Word(*word)) for word in turn.words],
    )
