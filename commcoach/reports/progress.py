"""The few measures that are compared across a speaker's sessions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef
from pydantic import Field

from commcoach.conversations.models import Delivery, Session
from commcoach.reports import delivery, wording
from commcoach.reports.delivery import Row
from commcoach.wire import Wire

SESSIONS = 10


class Milestone(Wire):
    session_id: UUID
    created_at: datetime
    words_per_minute: float | None
    hedges_per_100_words: float | None = Field(alias="hedgesPer100Words")
    fillers_per_100_words: float | None = Field(alias="fillersPer100Words")


def progress_up_to(session: Session, rows: Sequence[Row], *, with_earlier: bool) -> list[Milestone]:
    spoken = session.instance.sessions.filter(
        Exists(Delivery.objects.filter(message__session=OuterRef("id"))),
        user=session.user_id,
        created_at__lte=session.created_at,
    )
    chosen = spoken if with_earlier else spoken.filter(id=session.id)
    return [
        _milestone(one, rows if one == session else Row.all_in(one))
        for one in reversed(chosen.order_by("-created_at")[:SESSIONS])
    ]


def _milestone(session: Session, rows: Sequence[Row]) -> Milestone:
    turns: dict[str, list[str]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    for row, speech, pause_before in delivery.spoken(rows):
        turns[row.language].append(row.text)
        seconds[row.language] += delivery.speaking_time(speech, pause_before)
    texts = {language: " . ".join(said) for language, said in turns.items()}
    words = {lang: n for lang, text in texts.items() if (n := wording.count_words(text, lang))}

    def rate(find: Callable[[str, str], Counter[str] | None]) -> float | None:
        found = {lang: n.total() for lang in words if (n := find(texts[lang], lang)) is not None}
        return (
            round(100 * sum(found.values()) / sum(map(words.__getitem__, found)), 1)
            if found
            else None
        )

    return Milestone(
        session_id=session.id,
        created_at=session.created_at,
        words_per_minute=delivery.pace(sum(words.values()), sum(seconds[lang] for lang in words)),
        hedges_per_100_words=rate(wording.hedges),
        fillers_per_100_words=rate(wording.fillers),
    )
