"""The speech socket's messages, both ways."""

import base64
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, PlainValidator, TypeAdapter, ValidationError

from commcoach.wire import ClientId, Milliseconds, Wire
from voice.failure import Failure, explain_invalid
from voice.stt.words import TimedWord

Seq = Annotated[int, Field(ge=0, le=2**53, strict=True)]
TurnEnd = Literal["pause", "manual"]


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
    turn_end: TurnEnd = "pause"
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


class Overlap(Wire):
    """The client has paused the coach, and this is where it was."""

    id: Seq
    by_voice: bool = True
    has_echo: bool = True
    reply_id: UUID | None = None
    played_ms: Milliseconds = 0
    left_ms: Milliseconds | None = None
    text: str = Field("", max_length=1000)


class Audio(Wire):
    type: Literal["audio"]
    seq: Seq
    chunk: Annotated[bytes, PlainValidator(_from_base64)]
    overlap: Overlap | None = None


class Commit(Wire):
    type: Literal["commit"]
    reason: object = None

    @property
    def is_done(self) -> bool:
        """The other reasons are the client's guesses, so the user may well go on."""
        return self.reason not in ("silence", "stateChange")


class Configure(Wire):
    type: Literal["configure"]
    turn_end: TurnEnd


class Close(Wire):
    type: Literal["close"]


Incoming = Open | Audio | Commit | Configure | Close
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


class Resume(Wire):
    type: Literal["resume"] = "resume"
    id: int


class Error(Wire):
    type: Literal["error"] = "error"
    code: str
    message: str


CloseReason = Literal["client", "server", "timeout"]


class Closed(Wire):
    type: Literal["closed"] = "closed"
    reason: CloseReason
