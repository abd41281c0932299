"""Who is asking, and which instances they may reach. HTTP and sockets share these checks."""

from dataclasses import dataclass, field

from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest

from commcoach.instances.models import ApiKey, Instance
from voice.failure import Failure

RECHECK_SECONDS = 2.0
"""Long connections check their access again. Unlike a signal, that sees any change to the rows."""


@dataclass(frozen=True)
class Credentials:
    key: str | None = field(default=None, repr=False)
    login: str | None = field(default=None, repr=False)
    """The key of a Django login session."""

    def user(self) -> User:
        if self.key is not None:
            digest = ApiKey.digest_of(self.key)
            if user := User.objects.filter(api_keys__digest=digest, is_active=True).first():
                return user
            raise Failure("unauthorized", "The API key is unknown or has been revoked.")
        request = HttpRequest()
        request.session = SessionStore(self.login)
        if isinstance(visitor := get_user(request), User):
            return visitor
        raise Failure("unauthorized", "Log in, or send an API key as `Authorization: Bearer KEY`.")


def key_in(authorization: str) -> str | None:
    """A proxy's Basic authentication in the same header is none of our business."""
    scheme, _, key = authorization.partition(" ")
    return key.strip() if scheme.lower() == "bearer" else None


def instance_of(user: User, slug: str) -> Instance:
    if instance := user.instances.filter(slug=slug).first():
        return instance
    raise Failure("not_found", "There is no such instance, or you are not a member of it.")
