import json
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from django.core.exceptions import ObjectDoesNotExist
from django.http import StreamingHttpResponse
from ninja import SSE

from commcoach.conversations.access import no_such_session
from commcoach.conversations.models import Outcome
from commcoach.database import DatabaseAway, query_once
from commcoach.instances.access import RECHECK_SECONDS
from commcoach.replying.events import Done, Error
from commcoach.replying.following import Events
from voice.failure import Failure


def event_stream(events: Events, check_access: Callable[[], object]) -> StreamingHttpResponse:
    """ninja's generator views run after the 200 is made, too late to answer with a 404."""
    return StreamingHttpResponse(
        _lines(events, check_access), SSE.media_type, headers=SSE.response_headers()
    )


async def _lines(events: Events, check_access: Callable[[], object]) -> AsyncGenerator[str]:
    checked_at = time.monotonic()
    try:
        async with aclosing(events):
            async for event in events:
                if time.monotonic() - checked_at > RECHECK_SECONDS:
                    with suppress(DatabaseAway):
                        await query_once(check_access)
                    checked_at = time.monotonic()
                    # Also keeps proxies from closing a quiet stream.
                    yield ": alive\n\n"
                if event:
                    yield SSE.format_chunk(json.dumps(event))
    except (Failure, ObjectDoesNotExist) as error:
        failure = error if isinstance(error, Failure) else no_such_session()
        for last in Error(code=failure.code, message=failure.message), Done(outcome=Outcome.FAILED):
            yield SSE.format_chunk(json.dumps(last.payload()))
