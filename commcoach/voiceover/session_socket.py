"""The credentials that both /api_lis sockets take."""

import asyncio
from contextlib import suppress
from functools import cached_property

from commcoach.conversations.access import session_of
from commcoach.conversations.models import Session
from commcoach.database import DatabaseAway, query_once
from commcoach.instances.access import RECHECK_SECONDS, Credentials
from commcoach.instances.socket_auth import parameters_of, socket_credentials
from voice.failure import Failure
from voice.tts.socket.envelope import EnvelopeSocket
from voice.tts.synthesiser import SynthesisError

POLICY_VIOLATION = 1008


class SessionSocket(EnvelopeSocket):
    async def connect(self) -> None:
        await self.accept()  # A refused handshake could not say why.
        self._parameters = parameters_of(self.scope)
        route = self.scope["url_route"]["kwargs"]
        self.session_id = route.get("session_id") or self._parameters.get("session_id")
        if await self._is_admitted():
            self.tasks.start(self._watch_access())

    @cached_property
    def _credentials(self) -> Credentials:
        return socket_credentials(self.scope, key_parameter="api_key")

    def own_session(self) -> Session:
        caller = self._credentials.caller()
        if self._parameters.get("user_id", caller.user.username) != caller.user.username:
            raise Failure("unauthorized", "The API key does not belong to this user_id.")
        return session_of(caller, None, self.session_id or "")

    async def _is_admitted(self) -> bool:
        try:
            with suppress(DatabaseAway):  # Each request checks again.
                await query_once(self.own_session)
        except Failure as failure:
            await self.tell_error(SynthesisError(failure.code, failure.message, recoverable=False))
            await self.hang_up(POLICY_VIOLATION)
        return not self.is_gone

    async def _watch_access(self) -> None:
        while not self.is_gone:
            await asyncio.sleep(RECHECK_SECONDS)
            await self._is_admitted()
