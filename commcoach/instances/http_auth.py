from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja.security import HttpBearer
from ninja.utils import check_csrf

from commcoach.database import query
from commcoach.instances.access import Caller, Credentials, bearer_in, foreign_origin
from voice.failure import Failure


class CallerRequest(HttpRequest):
    auth: Caller


class BearerOrLogin(HttpBearer):
    """Programs send a key, and other sites a token. Our page's login needs the CSRF token."""

    async def __call__(self, request: HttpRequest) -> Any:
        return await self.authenticate(request, request.headers.get("Authorization", ""))

    async def authenticate(self, request: HttpRequest, token: str) -> Caller:
        user_agent = request.headers.get("User-Agent", "")
        if (bearer := bearer_in(token)) is not None:
            origin = foreign_origin(request.headers.get("Origin", ""), request.get_host())
            return await query(Credentials.from_bearer(bearer, origin, user_agent).caller)
        login = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        caller = await query(Credentials(login=login, user_agent=user_agent).caller)
        if check_csrf(request):
            raise Failure("forbidden", "The CSRF token or the origin is wrong. Reload the page.")
        return caller
