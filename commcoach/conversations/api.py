from uuid import UUID, uuid4

from django.contrib.auth.models import User
from ninja import Body, Router, Status
from pydantic import Field

from avatars.models import Avatar
from commcoach.conversations.access import no_such_session, session_of
from commcoach.conversations.models import Session
from commcoach.database import query
from commcoach.instances.access import instance_of
from commcoach.instances.http_auth import CallerRequest
from commcoach.instances.models import Instance
from commcoach.wire import ClientId, Wire
from voice.failure import Failure
from voice.languages import parse_language

SESSION = "/{slug:instance_id}/sessions/{uuid:session_id}"

router = Router(by_alias=True)


class SessionIn(Wire):
    id: UUID | None = None
    language: str | None = Field(None, max_length=35)
    avatar_id: ClientId | None = None
    voice_output: bool = True


class SessionOut(Wire):
    id: UUID
    language: str
    avatar_id: str | None
    voice_output: bool


class MessageOut(Wire):
    id: str
    role: str
    text: str


class MessagesOut(Wire):
    messages: list[MessageOut]


@router.post("/{slug:instance_id}/sessions", response={201: SessionOut})
async def create_session(
    request: CallerRequest, instance_id: str, wanted: Body[SessionIn | None] = None
) -> Status[SessionOut]:
    return Status(201, await query(_create, request.auth.user, instance_id, wanted or SessionIn()))


@router.get(f"{SESSION}/messages", response=MessagesOut)
async def list_messages(request: CallerRequest, instance_id: str, session_id: UUID) -> MessagesOut:
    return await query(_messages, request.auth.user, instance_id, session_id)


def _create(user: User, instance_id: str, wanted: SessionIn) -> SessionOut:
    instance = instance_of(user, instance_id)
    language = wanted.language or instance.language
    parse_language(language)
    avatar = _offered_avatar(instance, wanted.avatar_id)
    options = {"language": language, "avatar": avatar, "voice_output": wanted.voice_output}
    session, _ = Session.objects.get_or_create(
        id=wanted.id or uuid4(), defaults={"user": user, "instance": instance, **options}
    )
    if (session.user_id, session.instance_id) != (user.pk, instance.pk):
        raise no_such_session()
    if any(getattr(session, name) != value for name, value in options.items()):
        raise Failure("conflict", "A session with this id exists, with other options.")
    return SessionOut(
        id=session.id,
        language=language,
        avatar_id=avatar.avatar_id if avatar else None,
        voice_output=session.voice_output,
    )


def _offered_avatar(instance: Instance, avatar_id: str | None) -> Avatar | None:
    if avatar_id is None:
        return instance.avatars.first()
    if avatar := instance.avatars.filter(avatar_id=avatar_id).first():
        return avatar
    raise Failure("not_found", f"This instance offers no avatar {avatar_id!r}.")


def _messages(user: User, instance_id: str, session_id: UUID) -> MessagesOut:
    rows = session_of(user, instance_id, session_id).messages.values_list("key", "role", "text")
    return MessagesOut(messages=[MessageOut(id=k, role=role, text=text) for k, role, text in rows])
