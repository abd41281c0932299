"""CORS for the origins that each instance allows.

django-cors-headers decides on the event loop, where the database is out of reach.
"""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers
from django.utils.decorators import async_only_middleware

from commcoach.database import DatabaseAway, query_once
from commcoach.instances.models import Instance

type View = Callable[[HttpRequest], Awaitable[HttpResponse]]

_SESSION_ROUTE = re.compile(r"/api/commcoach/([\w-]+)/sessions/.", re.ASCII)
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}


@async_only_middleware
def cors(get_response: View) -> View:
    async def middleware(request: HttpRequest) -> HttpResponse:
        if not (route := _SESSION_ROUTE.match(request.path)):
            return await get_response(request)
        origin, is_allowed = request.headers.get("Origin", ""), False
        with suppress(DatabaseAway):
            is_allowed = bool(origin) and await query_once(_allows, route[1], origin)
        if is_allowed and request.method == "OPTIONS":
            response = HttpResponse(status=204, headers=_PREFLIGHT)
        else:
            response = await get_response(request)
        if is_allowed:
            response["Access-Control-Allow-Origin"] = origin
        patch_vary_headers(response, ["Origin"])
        return response

    return middleware


def _allows(slug: str, origin: str) -> bool:
    instance = Instance.objects.filter(slug=slug).first()
    return instance is not None and instance.allows(origin)
