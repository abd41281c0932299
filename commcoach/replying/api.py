import asyncio
from contextlib import aclosing
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Router, Status

from commcoach.conversations.access import session_of
from commcoach.conversations.api import SESSION
from commcoach.conversations.models import Session
from commcoach.conversations.watch import watch
from commcoach.database import query
from commcoach.instances.http_auth import CallerRequest
from commcoach.replying import posts, reply_state
from commcoach.replying.following import QUIET_SECONDS, Events, follow_reply, follow_session
from commcoach.replying.runner import announce_change
from commcoach.replying.sse import Rechecks, event_stream
from commcoach.replying.uploads import read_recording
from commcoach.services import Services, services_of
from commcoach.telemetry.measures import attribute_to
from commcoach.wire import BINARY, ClientId, Wire, answers_with
from voice.audio import Samples
from voice.failure import Failure
from voice.languages import parse_language
from voice.stt.recogniser import WithHints
from voice.stt.whole import transcribe
from voice.tasks import cancel

router = Router(by_alias=True)

_EVENTS = answers_with({"$ref": "#/components/schemas/Event"}, "text/event-stream")
_RECORDING = {"requestBody": {"required": True, "content": {"audio/*": {"schema": BINARY}}}}


class MessageIn(Wire):
    text: str
    message_id: ClientId | None = None


@router.post(f"{SESSION}/message/stream", openapi_extra=_EVENTS)
async def post_message(
    request: CallerRequest, instance_id: str, session_id: UUID, message: MessageIn
) -> StreamingHttpResponse:
    session, access = await _enter(request, instance_id, session_id)
    services = services_of(request)
    reply = await posts.post_text(services, session, message.text, message.message_id)
    return event_stream(follow_reply(services.bus, reply), access)


@router.post(f"{SESSION}/audio/stream", openapi_extra=_EVENTS | _RECORDING)
async def post_recording(
    request: CallerRequest, instance_id: str, session_id: UUID
) -> StreamingHttpResponse:
    session, access = await _enter(request, instance_id, session_id)
    recording = await read_recording(request, session.user_id)
    return event_stream(_answer_recording(services_of(request), session, recording), access)


@router.get(f"{SESSION}/events", openapi_extra=_EVENTS)
async def get_events(
    request: CallerRequest, instance_id: str, session_id: UUID
) -> StreamingHttpResponse:
    session, access = await _enter(request, instance_id, session_id)
    return event_stream(follow_session(services_of(request).bus, session), access)


@router.post(f"{SESSION}/interrupt", response={204: None})
async def interrupt(request: CallerRequest, instance_id: str, session_id: UUID) -> Status[None]:
    session, _ = await _enter(request, instance_id, session_id)
    await query(reply_state.interrupt, session)
    await announce_change(services_of(request).bus, session)
    return Status(204, None)


@router.post(f"{SESSION}/reply", openapi_extra=_EVENTS)
async def repeat_reply(
    request: CallerRequest, instance_id: str, session_id: UUID
) -> StreamingHttpResponse:
    session, access = await _enter(request, instance_id, session_id)
    services = services_of(request)
    reply = await posts.ask_again(services, session)
    return event_stream(follow_reply(services.bus, reply), access)


@router.post(f"{SESSION}/opening", openapi_extra=_EVENTS)
async def say_opening(
    request: CallerRequest, instance_id: str, session_id: UUID
) -> StreamingHttpResponse:
    session, access = await _enter(request, instance_id, session_id)
    services = services_of(request)
    reply = await posts.say_opening(services, session)
    return event_stream(follow_reply(services.bus, reply), access)


async def _enter(
    request: CallerRequest, instance_id: str, session_id: UUID
) -> tuple[Session, Rechecks]:
    """The caller's session, and a check that it still is."""
    session = await query(session_of, request.auth, instance_id, session_id)
    attribute_to(session.instance, request.headers.get("User-Agent", ""))
    credentials = request.auth.credentials
    return session, watch.rechecks(
        session_id, credentials, lambda: session_of(credentials.caller(), instance_id, session_id)
    )


async def _answer_recording(services: Services, session: Session, recording: Samples) -> Events:
    language = parse_language(session.language)
    recogniser = WithHints(services.recogniser, session.instance.hints())
    recognising = asyncio.create_task(
        transcribe(recogniser, recording, language, services.new_detector)
    )
    try:
        while not (await asyncio.wait([recognising], timeout=QUIET_SECONDS))[0]:
            yield None
    finally:
        await cancel(recognising)
    transcript = recognising.result()
    if not transcript.text:
        raise Failure("no_speech", "No words were recognised in the recording.")
    reply = await posts.post_transcript(services, session, transcript)
    async with aclosing(follow_reply(services.bus, reply)) as events:
        async for event in events:
            yield event
