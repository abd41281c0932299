import asyncio

from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError

from commcoach.database import query
from commcoach.instances.access import Caller, Credentials, bearer_in
from commcoach.instances.http_auth import BearerOrLogin
from commcoach.instances.models import Instance
from voice.failure import Failure


class ApiKeyOnly(BearerOrLogin):
    async def authenticate(self, request: HttpRequest, token: str) -> Caller:
        if not (key := bearer_in(token)):
            raise Failure("unauthorized", "Send an API key as `Authorization: Bearer KEY`.")
        caller = await query(Credentials(key=key).caller)
        try:  # Otherwise ninja would parse a large upload on the event loop.
            await asyncio.to_thread(getattr, request, "FILES")
        except MultiPartParserError as error:
            raise Failure("invalid_request", "The body is not valid multipart data.") from error
        return caller


def instances_for(caller: Caller, model: str) -> list[Instance]:
    """The instance that `model` names. For `whisper-1` and the like, all of the caller's."""
    if not (own := list(caller.user.instances.prefetch_related("avatars"))):
        raise Failure("forbidden", "The key's user is not a member of any instance.")
    return [instance for instance in own if instance.slug == model] or own
