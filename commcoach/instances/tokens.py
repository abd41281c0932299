"""Session tokens: what another site's page holds instead of an API key."""

from dataclasses import asdict, dataclass
from typing import Self

from django.contrib.auth.models import User
from django.core import signing

from commcoach.instances.models import ApiKey
from voice.failure import Failure

LIFETIME_SECONDS = 600
_PREFIX = "cct."
_SALT = "commcoach.session-token"


@dataclass(frozen=True)
class Grant:
    session_id: str
    user_id: int
    proof: str
    """Ties the token to the key that asked for it, or else to the user's password."""

    @classmethod
    def for_user(cls, user: User, key: str | None, session_id: str) -> Self:
        secret = ApiKey.digest_of(key) if key else user.get_session_auth_hash()
        return cls(session_id, user.pk, secret[:16])

    @staticmethod
    def is_token(bearer: str) -> bool:
        return bearer.startswith(_PREFIX)

    @classmethod
    def read(cls, token: str) -> Self:
        try:
            fields = signing.loads(
                token.removeprefix(_PREFIX), salt=_SALT, max_age=LIFETIME_SECONDS
            )
        except signing.BadSignature as error:
            raise Failure("unauthorized", "The session token is invalid or has expired.") from error
        return cls(**fields)

    def token(self) -> str:
        return _PREFIX + signing.dumps(asdict(self), salt=_SALT)

    def user(self) -> User:
        user = User.objects.filter(id=self.user_id, is_active=True).first()
        if user and (
            user.get_session_auth_hash().startswith(self.proof)
            or user.api_keys.filter(digest__startswith=self.proof).exists()
        ):
            return user
        raise Failure("unauthorized", "The credentials behind this token have been revoked.")
