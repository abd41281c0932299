"""The one interface for speaking: text in, PCM out."""

from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from typing import Protocol

OUTPUT_RATE = 24_000
"""All backends deliver 16-bit little-endian mono at this rate."""

BYTES_A_SECOND = OUTPUT_RATE * 2


@dataclass(frozen=True)
class Utterance:
    text: str
    language: str


@dataclass(frozen=True)
class Audio:
    pcm: bytes
    backend: str

    @property
    def duration_ms(self) -> int:
        return round(len(self.pcm) * 1000 / BYTES_A_SECOND)


class Synthesiser(Protocol):
    def speak(self, utterance: Utterance) -> AsyncGenerator[Audio]:
        """Raises `Failure`. Closing the generator stops the work."""


def in_chunks(pcm: bytes, milliseconds: int) -> Iterator[bytes]:
    size = BYTES_A_SECOND * milliseconds // 1000
    return (pcm[start : start + size] for start in range(0, len(pcm), size))
