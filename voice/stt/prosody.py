"""When a turn had sound and how loud it was: all that is kept of its audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from voice.audio import RATE, Samples
from voice.stt.activity import FRAME
from voice.stt.segmenter import Span

BELOW_PEAK_DB = 35
ABOVE_NOISE_DB = 6
EARLY_FRAMES = 3
"""The detector notices speech about this much too late."""
LATE_FRAMES = 5
"""And its end."""
PHRASE_FRAMES = 16
"""Over half a second, syllables even out, and what is left is the speaker's emphasis."""


@dataclass(frozen=True)
class Prosody:
    speech: list[tuple[float, float]]
    """Start and end of each stretch, in seconds."""
    loudness: float
    """Root mean square, in dBFS."""
    variation: float | None
    """The standard deviation of the half-seconds' levels, in dB. None if there are too few."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        weights = [sum(end - start for start, end in part.speech) for part in parts]
        varied = [(p.variation, w) for p, w in zip(parts, weights, strict=True) if p.variation]
        return cls(
            [stretch for part in parts for stretch in part.speech],
            float(np.average([part.loudness for part in parts], weights=weights)),
            sum(v * w for v, w in varied) / sum(w for _, w in varied) if varied else None,
        )


class Levels:
    """The mean square of each recent frame."""

    def __init__(self, position: int = 0) -> None:
        self._start = position
        self._energies: list[float] = []

    def append(self, energy: float) -> None:
        self._energies.append(energy)

    def forget_before(self, position: int) -> None:
        frames = max(0, (position - self._start) // FRAME)
        del self._energies[:frames]
        self._start += frames * FRAME

    def prosody(self, speech: Sequence[Span]) -> Prosody:
        energies = np.array(self._energies, np.float32)
        spans = [[max(0, (at - self._start) // FRAME) for at in span] for span in speech]
        spans = [[start, max(end, start + 1)] for start, end in spans]
        levels = _decibels(energies)
        noise = np.percentile(levels, 5) + ABOVE_NOISE_DB
        is_sound = levels > max(levels.max() - BELOW_PEAK_DB, min(noise, levels.max() - 15))
        stretches = [_tightened(start, end, is_sound) for start, end in spans]
        spoken = np.concatenate([energies[start:end] for start, end in stretches])
        phrases = spoken[: len(spoken) // PHRASE_FRAMES * PHRASE_FRAMES].reshape(-1, PHRASE_FRAMES)
        return Prosody(
            [(self._seconds(start), self._seconds(end)) for start, end in stretches],
            float(_decibels(spoken.mean())),
            float(_decibels(phrases.mean(axis=1)).std()) if len(phrases) >= 3 else None,
        )

    def _seconds(self, frame: int) -> float:
        return round((self._start + frame * FRAME) / RATE, 3)


def _tightened(start: int, end: int, is_sound: np.ndarray) -> tuple[int, int]:
    """Moves the detector's edges to where the level rises and falls."""
    earliest, earliest_end = max(0, start - EARLY_FRAMES), max(start + 1, end - LATE_FRAMES)
    while start > earliest and is_sound[start - 1]:
        start -= 1
    while end > earliest_end and not is_sound[end - 1]:
        end -= 1
    return start, end


def _decibels(energies: Samples) -> Samples:
    levels: Samples = 10 * np.log10(energies + 1e-10)
    return levels
