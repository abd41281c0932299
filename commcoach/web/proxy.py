from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """The entry that our own proxy added. A client can write those before it."""
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    return forwarded or str(request.META["REMOTE_ADDR"])
