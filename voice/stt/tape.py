import numpy as np

from voice.audio import NO_SAMPLES, Samples
from voice.stt.segmenter import Span


class Tape:
    """The recent part of an endless stream, addressed by position from the stream's start."""

    def __init__(self) -> None:
        self._samples = NO_SAMPLES
        self._start = 0

    @property
    def end(self) -> int:
        return self._start + len(self._samples)

    def append(self, samples: Samples) -> None:
        self._samples = np.concatenate([self._samples, samples])

    def read(self, span: Span) -> Samples:
        assert span.start >= self._start
        return self._samples[span.start - self._start : span.end - self._start].copy()

    def forget_before(self, position: int) -> None:
        if position > self._start:
            self._samples = self._samples[position - self._start :]
            self._start = position
