from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from commcoach.conversations.models import Session
from voice.failure import Failure


def no_such_session() -> Failure:
    return Failure("not_found", "There is no such session among yours in this instance.")


def session_of(user: User, instance_id: str | None, session_id: UUID | str) -> Session:
    """A foreign session looks the same as a missing one."""
    sessions = Session.objects.filter(user=user, instance__members=user)
    if instance_id is not None:
        sessions = sessions.filter(instance__slug=instance_id)
    try:
        return sessions.select_related("instance", "avatar").get(id=session_id)
    except (Session.DoesNotExist, ValidationError):
        raise no_such_session() from None
