"""A session's report, as data. The page, the JSON and the Markdown all show this."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef
from pydantic import Field

from commcoach.conversations.access import session_of
from commcoach.conversations.models import Delivery, Session
from commcoach.database import query
from commcoach.instances.access import Caller
from commcoach.reports import delivery, feedback
from commcoach.reports.delivery import Measures, Row
from commcoach.reports.feedback import Assignment, Feedback
from commcoach.services import Services
from commcoach.wire import Wire
from voice.failure import Failure

EARLIER_SESSIONS = 9


class Entry(Wire):
    id: str
    role: str
    text: str
    delivery: Measures | None = Field(description="Only for what the user spoke.")


class Milestone(Wire):
    session_id: UUID
    created_at: datetime
    words_per_minute: float | None
    hedges_per_100_words: float | None = Field(alias="hedgesPer100Words")
    fillers_per_100_words: float | None = Field(alias="fillersPer100Words")


class Report(Measures):
    session_id: UUID
    created_at: datetime
    scenario: str | None
    coach: str | None
    turns: int
    feedback: Feedback
    progress: list[Milestone] = Field(description="Oldest first, and ending with this session.")
    transcript: list[Entry]


async def report_on(
    services: Services, caller: Caller, instance_id: str | None, session_id: UUID
) -> Report:
    async def read_and_assign() -> Report:
        report, assignment = await query(_read, caller, instance_id, session_id)
        if assignment:
            background = services.background
            background.start(feedback.write(assignment, services.coach, background))
        return report

    return await services.background.see_through(read_and_assign())


def _read(
    caller: Caller, instance_id: str | None, session_id: UUID
) -> tuple[Report, Assignment | None]:
    session = session_of(caller, instance_id, session_id)
    if not session.instance.has_reports:
        raise Failure("not_found", "This instance has turned reports off.")
    rows = Row.all_in(session)
    turns = delivery.of_turns(rows)
    overall = delivery.of_session(rows, list(turns.values()))
    progress = [] if caller.credentials.grant else _earlier(session)  # A token has one session.
    coachs_view, assignment = feedback.feedback_on(session, rows)
    report = Report(
        **dict(overall),
        session_id=session.id,
        created_at=session.created_at,
        scenario=session.scenario.title if session.scenario else None,
        coach=session.avatar.name if session.avatar else None,
        turns=len(turns),
        feedback=coachs_view,
        progress=progress + [_milestone(session, overall)] * bool(turns),
        transcript=[
            Entry(id=r.id, role=r.role, text=r.text, delivery=turns.get(r.id)) for r in rows
        ],
    )
    return report, assignment


def _earlier(session: Session) -> list[Milestone]:
    sessions = session.instance.sessions.filter(
        Exists(Delivery.objects.filter(message__session=OuterRef("id"))),
        user=session.user_id,
        created_at__lt=session.created_at,
    )
    return [
        _milestone(
            other, delivery.of_session([], list(delivery.of_turns(Row.all_in(other)).values()))
        )
        for other in reversed(sessions.order_by("-created_at")[:EARLIER_SESSIONS])
    ]


def _milestone(session: Session, measures: Measures) -> Milestone:
    def rate(counts: dict[str, int] | None) -> float | None:
        if counts is None or not measures.words:
            return None
        return round(100 * sum(counts.values()) / measures.words, 1)

    return Milestone(
        session_id=session.id,
        created_at=session.created_at,
        words_per_minute=measures.words_per_minute,
        hedges_per_100_words=rate(measures.hedges),
        fillers_per_100_words=rate(measures.fillers),
    )
