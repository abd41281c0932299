"""Tells long connections when to check their access again.

Unlike a signal, looking at the rows sees every change, however it was made. One look serves all of
a process's connections, so hundreds of them cost three queries.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from django.contrib.sessions.models import Session as Login
from django.db.models import Exists, OuterRef
from django.utils import timezone

from commcoach.conversations.models import Session
from commcoach.database import DatabaseAway, query_once
from commcoach.instances.access import Credentials
from commcoach.instances.models import ApiKey, Instance

RECHECK_SECONDS = 2.0

_DECISIVE = (
    *(f"user__{field}" for field in ("id", "username", "password", "is_active")),
    *(f"instance__{field}" for field in ("slug", "voice_provider", "streams_on_phones_only")),
    "instance__allowed_origins",
    "is_member",
)


class _Subject(NamedTuple):
    session_id: UUID
    login: str | None


class AccessWatch:
    def __init__(self) -> None:
        self._subjects: set[_Subject] = set()
        self._next_look: asyncio.Task[dict[_Subject, object]] | None = None
        self._waiting = 0

    async def rechecks[T](
        self, session_id: UUID, credentials: Credentials, check: Callable[[], T]
    ) -> AsyncGenerator[T]:
        """Runs the check soon, and again after each change to a row that access depends on."""
        subject, checked = _Subject(session_id, credentials.login), None
        while True:
            facts = await self._facts_about(subject)
            if facts not in (None, checked):
                with suppress(DatabaseAway):
                    result = await query_once(check)
                    checked = facts
                    yield result

    async def _facts_about(self, subject: _Subject) -> object:
        self._subjects.add(subject)
        look = self._next_look = self._next_look or asyncio.create_task(self._look())
        self._waiting += 1
        try:
            return (await asyncio.shield(look)).get(subject)
        finally:
            self._waiting -= 1
            if not self._waiting and self._next_look:
                self._next_look.cancel()
                self._subjects, self._next_look = set(), None

    async def _look(self) -> dict[_Subject, object]:
        await asyncio.sleep(RECHECK_SECONDS)
        subjects, self._subjects, self._next_look = self._subjects, set(), None
        with suppress(DatabaseAway):
            return await query_once(_facts, subjects)
        return {}


async def until_revoked(rechecks: AsyncGenerator[object]) -> None:
    """Raises the check's `Failure`. For a connection that has no use for its results."""
    async for _ in rechecks:
        pass


def _facts(subjects: Collection[_Subject]) -> dict[_Subject, object]:
    members = Instance.members.through.objects
    is_member = Exists(members.filter(instance=OuterRef("instance"), user=OuterRef("user")))
    rows = Session.objects.filter(id__in={subject.session_id for subject in subjects})
    sessions = {
        r[0]: r[1:] for r in rows.annotate(is_member=is_member).values_list("id", *_DECISIVE)
    }
    keys = defaultdict(set)
    api_keys = ApiKey.objects.filter(user__in={row[0] for row in sessions.values()})
    for user, digest in api_keys.values_list("user", "digest"):
        keys[user].add(digest)
    wanted = {subject.login for subject in subjects if subject.login}
    live = Login.objects.filter(pk__in=wanted, expire_date__gt=timezone.now())
    logins = dict(live.values_list("pk", "session_data"))

    def about(subject: _Subject) -> object:
        row = sessions.get(subject.session_id)
        return row, row and keys[row[0]], logins.get(subject.login or "")

    return {subject: about(subject) for subject in subjects}


watch = AccessWatch()
