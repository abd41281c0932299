"""Which streams are open across all servers, and which socket may speak for each."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from commcoach.conversations.models import Session, Stream, Turn, new_key
from commcoach.instances.models import Instance
from commcoach.limits import limits
from commcoach.listening.chunks import Position
from voice.failure import Failure

LEASE = timedelta(seconds=15)
ONE_USERS_SHARE = 0.8
"""Of the speakers. The rest is kept for users who have no stream yet."""


class TakenOver(Exception):
    """A newer socket has resumed the stream."""


@dataclass(frozen=True)
class Admission:
    stream: Stream
    missed: list[Turn]
    resume_at: Position | None
    """None without a `streamId`."""

    def row(self) -> QuerySet[Stream]:
        return Stream.objects.filter(id=self.stream.id, epoch=self.stream.epoch)

    def renew(self, *, is_speaking: bool) -> bool:
        """False if the stream speaks beyond its user's share, having been quiet when admitted."""
        unchanged = self.row().filter(is_speaking=is_speaking)
        if unchanged.update(lease_until=timezone.now() + LEASE):
            return True
        return self._change(is_speaking=is_speaking)

    @transaction.atomic
    def _change(self, *, is_speaking: bool) -> bool:
        now = timezone.now()
        user_id = Session.objects.get(id=self.stream.session_id).user_id
        others = Stream.objects.filter(session__user=user_id, lease_until__gt=now, is_speaking=True)
        has_a_place = is_speaking and others.exclude(id=self.stream.id).count() < _share()
        if not self.row().update(lease_until=now + LEASE, is_speaking=has_a_place):
            raise TakenOver
        return has_a_place or not is_speaking

    def leave(self) -> None:
        self.row().update(lease_until=timezone.now())


@transaction.atomic
def admit(session: Session, stream_id: str | None, last_segment_id: str | None) -> Admission:
    """Raises the epoch and reads the finals at once, so that no final falls between the two."""
    # Any row will do as the lock for counting, as long as all servers take the same one.
    Instance.objects.select_for_update(no_key=True).order_by("id").first()
    session.lock()
    now = timezone.now()
    key = stream_id or new_key()
    stream = session.streams.filter(key=key).first() or Stream(session=session, key=key)
    if not (stream.id and stream.lease_until > now):
        _check_room(session, Stream.objects.filter(lease_until__gt=now))
    stream.epoch, stream.lease_until, stream.is_speaking = stream.epoch + 1, now + LEASE, True
    stream.save()
    if stream_id is None:
        return Admission(stream, [], None)
    latest = stream.turns.order_by("id").last()
    resume_at = Position(latest.next_seq, latest.next_offset) if latest else Position(0, 0)
    return Admission(stream, _turns_after(stream, last_segment_id), resume_at)


@transaction.atomic
def end_for_good(
    session: Session, stream_id: str | None, last_segment_id: str | None
) -> list[Turn]:
    """The missed finals of a stream that may not resume. No older socket can add to them."""
    session.lock()
    if (stream := session.streams.filter(key=stream_id).first()) is None:
        return []
    stream.epoch, stream.lease_until = stream.epoch + 1, timezone.now()
    stream.save()
    return _turns_after(stream, last_segment_id)


def _turns_after(stream: Stream, segment_id: str | None) -> list[Turn]:
    turns = stream.turns.select_related("message").order_by("id")
    received = turns.filter(message__key=segment_id).first()
    return list(turns.filter(id__gt=received.id) if received else turns)


def _share() -> int:
    return max(1, int(limits.commcoach_max_speakers * ONE_USERS_SHARE))


def _check_room(session: Session, open_streams: QuerySet[Stream]) -> None:
    own = open_streams.filter(session__user=session.user_id)
    if own.count() >= (most := limits.commcoach_max_streams_per_user):
        raise Failure("limit_exceeded", f"You already have {most} streams open.")
    room = limits.commcoach_max_speakers
    if own.filter(is_speaking=True).exists():
        room = _share()
    if open_streams.filter(is_speaking=True).count() >= room:
        raise Failure("overloaded", "Too many people are speaking. Try again in a moment.")
