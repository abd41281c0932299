"""The speech socket's messages, both ways."""

import base64
from typing import Annotated, Literal

from pydantic import Field, PlainValidator, TypeAdapter, ValidationError

from commcoach.wire import ClientId, Wire
from voice.failure import Failure, explain_invalid
from voice.stt.words import TimedWord

Seq = Annotated[int, Field(ge=0, le=2**53, strict=True)]


def _from_base64(chunk: object) -> bytes:
    if not isinstance(chunk, str):
        raise ValueError("should be a base64 string")
    return base64.b64decode(chunk, validate=True)


class Open(Wire):
    type: Literal["open"]
    session_id: str | None = None
    language: str | None = Field(None, max_length=35)
    codec: str = "pcm16"
    sample_rate: int = 16_000
    channels: int = 1
    reply: bool = True
    words: bool = False
    stream_id: ClientId | None = None
    last_segment_id: ClientId | None = None

    def check_format(self) -> None:
        if self.codec != "pcm16":
            problem = f"The codec {self.codec[:40]!r} is not supported. Send pcm16."
        elif not 8000 <= self.sample_rate <= 96_000:
            problem = "sampleRate must be between 8000 and 96000."
        elif self.channels not in (1, 2):
            problem = "channels must be 1 or 2."
        else:
            return
        raise Failure("unsupported_format", problem)


class Audio(Wire):
    type: Literal["audio"]
    seq: Seq
    chunk: Annotated[bytes, PlainValidator(_from_base64)]


class Commit(Wire):
    type: Literal["commit"]


class Close(Wire):
    type: Literal["close"]


Incoming = Open | Audio | Commit | Close
_INCOMING: TypeAdapter[Incoming] = TypeAdapter(Annotated[Incoming, Field(discriminator="type")])


def parse(text: str | None) -> Incoming:
    if text is None:
        raise Failure("invalid_message", "Send JSON in text frames, with the audio as base64.")
    try:
        return _INCOMING.validate_json(text)
    except ValidationError as error:
        raise Failure("invalid_message", explain_invalid(error.errors())) from error


class Status(Wire):
    type: Literal["status"] = "status"
    state: Literal["listening", "loading"]
    label: str


class Ack(Wire):
    type: Literal["ack"] = "ack"
    seq: int
    settled: int


class Interim(Wire):
    type: Literal["interim"] = "interim"
    segment_id: str
    text: str


class Final(Wire):
    type: Literal["final"] = "final"
    segment_id: str
    text: str
    confidence: float
    language: str
    settled: int
    words: list[TimedWord] | None = None


class Error(Wire):
    type: Literal["error"] = "error"
    code: str
    message: str


CloseReason = Literal["client", "server", "timeout"]


class Closed(Wire):
    type: Literal["closed"] = "closed"
    reason: CloseReason
