from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.http.cookie import parse_cookie

from commcoach.instances.access import Credentials, key_in
from voice.failure import Failure
from voice.sockets import headers_of


def socket_credentials(scope: Mapping[str, Any]) -> Credentials:
    headers = headers_of(scope)
    if (key := key_in(headers.get("authorization", ""))) is not None:
        return Credentials(key=key)
    login = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    # Browsers send our cookie with a socket that any site opens.
    if login and not _is_our_page(headers.get("origin", ""), headers.get("host", "")):
        raise Failure("unauthorized", "A login is only accepted from this server's own pages.")
    return Credentials(login=login)


def _is_our_page(origin: str, host: str) -> bool:
    return origin in (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
