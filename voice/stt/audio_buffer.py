import numpy as np

from voice.audio import NO_SAMPLES, RATE, Samples
from voice.stt.segmenter import Span

_SPARE = 2 * RATE


class AudioBuffer:
    """The recent part of an endless stream, addressed by position from the stream's start."""

    def __init__(self) -> None:
        self._room = NO_SAMPLES
        self._start = self.end = 0

    def append(self, samples: Samples) -> None:
        used = self.end - self._start
        needed = used + len(samples)
        if needed > len(self._room):  # With some to spare, so that few chunks cause a copy.
            self._room = np.concatenate([self._room[:used], samples, np.empty(_SPARE, np.float32)])
        else:
            self._room[used:needed] = samples
        self.end += len(samples)

    def read(self, span: Span) -> Samples:
        assert self._start <= span.start <= span.end <= self.end
        return self._room[span.start - self._start : span.end - self._start].copy()

    def forget_before(self, position: int) -> None:
        if position > self._start:
            self._room = self._room[position - self._start :]
            self._start = position
