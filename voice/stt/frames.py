"""Cuts a stream into frames and measures each. This step never waits for a recogniser."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from voice.audio import NO_SAMPLES, Samples
from voice.stt.activity import FRAME, OPENS_AT, Detector

FRAMES_ON_THE_LOOP = 8
"""A live chunk's frames take less time than the hop to a thread would."""


class Measured(NamedTuple):
    samples: Samples
    frames: list[tuple[float, float]]
    """The speech probability and the energy of each frame that these samples completed."""


class FrameMeter:
    def __init__(self, new_detector: Callable[[], Detector]) -> None:
        self._new_detector = new_detector
        self._detector = new_detector()
        self._unframed = NO_SAMPLES
        self.position = self.voiced_to = 0

    async def measure(self, samples: Samples) -> Measured:
        start, unread = self.position - len(self._unframed), np.append(self._unframed, samples)
        whole = len(unread) // FRAME * FRAME
        frames, self._unframed = unread[:whole].reshape(-1, FRAME), unread[whole:].copy()
        if len(frames) <= FRAMES_ON_THE_LOOP:
            measures = self._measure(frames)
        else:
            measures = await asyncio.to_thread(self._measure, frames)
        self.position += len(samples)
        for number, (probability, _) in enumerate(measures, 1):
            if probability >= OPENS_AT:
                self.voiced_to = start + number * FRAME
        return Measured(samples, measures)

    def restart(self) -> None:
        """What comes next need not follow on from what came before."""
        self._detector, self._unframed = self._new_detector(), NO_SAMPLES

    def _measure(self, frames: Samples) -> list[tuple[float, float]]:
        energies = np.einsum("ij,ij->i", frames, frames) / FRAME
        return list(
            zip(self._detector.speech_probabilities(frames), energies.tolist(), strict=True)
        )
