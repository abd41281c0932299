from django.db import transaction

from commcoach.conversations.models import Message, Reply, Role, Session, Turn
from commcoach.replying import ledger
from voice.audio import RATE
from voice.stt.transcriber import Final


@transaction.atomic
def store_final(
    session: Session, final: Final, first_interim_ms: int | None, final_ms: int, *, answered: bool
) -> tuple[Message, Reply | None]:
    session.lock()
    message = session.messages.create(
        key=final.segment_id,
        role=Role.USER,
        text=final.transcript.text,
        language=final.transcript.language,
    )
    Turn.objects.create(
        message=message,
        confidence=final.transcript.confidence,
        speech=[[position * 1000 // RATE for position in span] for span in final.speech],
        loudness=final.loudness,
        first_interim_ms=first_interim_ms,
        final_ms=final_ms,
    )
    return message, ledger.open_reply(message) if answered else None
