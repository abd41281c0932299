from django.http import HttpRequest, HttpResponse
from django.utils.decorators import async_only_middleware

from commcoach.instances.cors import View

PATHS = ("/healthz", "/readyz", "/metrics")


@async_only_middleware
def at_any_address(get_response: View) -> View:
    """Supervisors and Prometheus ask each server by an address that no setting lists.

    That is safe, since these answers never repeat the host's name.
    """

    async def middleware(request: HttpRequest) -> HttpResponse:
        if request.path in PATHS:
            request.META["HTTP_HOST"] = "localhost"
        return await get_response(request)

    return middleware
