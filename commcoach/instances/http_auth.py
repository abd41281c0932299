from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.security import HttpBearer
from ninja.utils import check_csrf

from commcoach.database import query
from commcoach.instances.access import Credentials, key_in
from voice.failure import Failure


@dataclass(frozen=True)
class Caller:
    user: User
    credentials: Credentials


class CallerRequest(HttpRequest):
    auth: Caller


class KeyOrLogin(HttpBearer):
    """Programs send a key. Our own page sends its login cookie, which needs the CSRF token."""

    async def __call__(self, request: HttpRequest) -> Any:
        return await self.authenticate(request, request.headers.get("Authorization", ""))

    async def authenticate(self, request: HttpRequest, token: str) -> Caller:
        credentials = Credentials(key_in(token), request.COOKIES.get(settings.SESSION_COOKIE_NAME))
        user = await query(credentials.user)
        if credentials.key is None and check_csrf(request):
            raise Failure("forbidden", "The CSRF token or the origin is wrong. Reload the page.")
        return Caller(user, credentials)
