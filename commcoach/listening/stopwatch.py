import time
from typing import NamedTuple

from voice.audio import RATE
from voice.stt.segmenter import Span


class Latencies(NamedTuple):
    first_interim_ms: int
    """Without an interim, the final is the first text."""
    final_ms: int


class Stopwatch:
    """A turn's latencies as the server sees them, assuming audio sent at speaking pace."""

    def __init__(self) -> None:
        self._position = 0
        self._stream_began_at = self._as_of_onset = time.monotonic()
        self._first_interim_at: float | None = None

    def heard(self, samples: int, arrived_at: float) -> None:
        if samples:
            self._position += samples
            self._stream_began_at = arrived_at - self._position / RATE

    def turn_opened(self) -> None:
        self._as_of_onset = self._stream_began_at
        self._first_interim_at = None

    def interim_sent(self) -> None:
        self._first_interim_at = self._first_interim_at or time.monotonic()

    def read(self, speech: list[Span]) -> Latencies:
        onset = self._as_of_onset + speech[0].start / RATE
        end = self._stream_began_at + speech[-1].end / RATE
        now = time.monotonic()
        return Latencies(_ms((self._first_interim_at or now) - onset), _ms(now - end))


def _ms(seconds: float) -> int:
    return max(0, round(seconds * 1000))
