from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from django.conf import settings
from django.http.cookie import parse_cookie

from commcoach.instances.access import Credentials, bearer_in, foreign_origin
from voice.failure import Failure
from voice.sockets import headers_of


def parameters_of(scope: Mapping[str, Any]) -> dict[str, str]:
    return dict(parse_qsl(scope["query_string"].decode("latin-1")))


def socket_credentials(scope: Mapping[str, Any], *, key_parameter: str = "") -> Credentials:
    headers, parameters = headers_of(scope), parameters_of(scope)
    user_agent = headers.get("user-agent", "")
    origin = foreign_origin(headers.get("origin", ""), headers.get("host", ""))
    # A browser cannot give a socket any header of its own.
    bearer = parameters.get("token") or (key_parameter and parameters.get(key_parameter))
    if bearer := bearer or bearer_in(headers.get("authorization", "")):
        return Credentials.from_bearer(bearer, origin, user_agent)
    login = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    # Browsers send our cookie with a socket that any site opens.
    if login and (origin or "origin" not in headers):
        raise Failure("unauthorized", "A login is only accepted from this server's own pages.")
    return Credentials(login=login, user_agent=user_agent)
