"""The frame of the synthesis sockets: `{"type", "session_id", "payload"}`, both ways."""

import builtins
import json
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from voice.failure import Failure, explain_invalid
from voice.sockets import Socket
from voice.tts.synthesiser import SynthesisError


class Envelope(BaseModel):
    type: str
    session_id: str | None = Field(None, max_length=128)
    payload: dict[str, Any] | None = None

    def read[Parsed: BaseModel](self, kind: builtins.type[Parsed]) -> Parsed:
        given = {name: value for name, value in (self.payload or {}).items() if value is not None}
        try:
            return kind.model_validate(given)
        except ValidationError as error:
            raise _invalid(error) from error


def _invalid(error: ValidationError) -> SynthesisError:
    is_missing = error.errors()[0]["type"] == "missing"
    code = "MISSING_REQUIRED_FIELD" if is_missing else "INVALID_PAYLOAD"
    return SynthesisError(code, explain_invalid(error.errors()))


class EnvelopeSocket(Socket):
    """Bound to the first session id that it sees."""

    session_id: str | None = None

    async def obey(self, envelope: Envelope) -> None:
        raise SynthesisError("INVALID_PAYLOAD", f"The type {envelope.type[:40]!r} is unknown.")

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self.is_gone:
            return
        try:
            self.check_size(text_data or bytes_data)
            envelope = self._parse(text_data)
            if envelope.type == "session.ping":
                await self.tell("session.pong")
            else:
                await self.obey(envelope)
        except Failure as failure:
            await self.tell_error(failure)

    async def tell(self, kind: str, payload: dict[str, Any] | None = None) -> None:
        envelope = {"type": kind, "session_id": self.session_id, "payload": payload or {}}
        await self.send_text(json.dumps(envelope))

    async def tell_error(self, failure: Failure) -> None:
        recoverable = not isinstance(failure, SynthesisError) or failure.recoverable
        payload = {"code": failure.code, "message": failure.message, "recoverable": recoverable}
        await self.tell("error", payload)

    def _parse(self, text: str | None) -> Envelope:
        if text is None:
            raise SynthesisError("INVALID_PAYLOAD", "Send JSON in text frames.")
        try:
            envelope = Envelope.model_validate_json(text)
        except ValidationError as error:
            raise _invalid(error) from error
        self.session_id = self.session_id or envelope.session_id
        if envelope.session_id and envelope.session_id != self.session_id:
            raise SynthesisError("SESSION_CANCELLED", "This socket belongs to another session_id.")
        return envelope
