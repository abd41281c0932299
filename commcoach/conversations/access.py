from uuid import UUID

from django.contrib.auth.models import User

from commcoach.conversations.models import Session
from voice.failure import Failure


def no_such_session() -> Failure:
    return Failure("not_found", "There is no such session among yours in this instance.")


def session_of(user: User, instance_id: str, session_id: UUID) -> Session:
    """A foreign session looks the same as a missing one."""
    sessions = Session.objects.filter(user=user, instance__members=user, instance__slug=instance_id)
    if session := sessions.select_related("instance", "avatar").filter(id=session_id).first():
        return session
    raise no_such_session()
