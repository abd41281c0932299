"""When a turn had sound and how its loudness varied: all that is kept of its audio."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voice.audio import RATE, Samples, decibels
from voice.stt.activity import FRAME
from voice.stt.segmenter import Span

type Mask = NDArray[np.bool_]

LOUD, AUDIBLE = 15, 32
"""In dB below the speech's peaks."""
ABOVE_NOISE = 6
# The detector notices a soft start this many frames late, and at worst even a loud one.
SOFT_LATENESS, LOUD_LATENESS = 3, 24
SHORTEST_GAP = 5
# A lone sound this short, which the detector takes for speech this briefly at most, is no word.
LONGEST_CLICK, DOUBTFUL = 5, 2
LONGEST_STOP = 7
"""Frames of silence before a word's last "t"."""
OWN_LEVEL_FRAMES = 20
"""Speech this long is judged by its own peaks: it may be someone far from the microphone."""
PHRASE_FRAMES = 16
"""Over half a second, syllables even out, and what is left is the speaker's emphasis."""


@dataclass(frozen=True)
class Prosody:
    speech: list[tuple[float, float]]
    """Start and end of each stretch, in seconds."""
    variation: float | None
    """The standard deviation of the half-seconds' levels, in dB. None if there are too few."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            [stretch for part in parts for stretch in part.speech],
            mean_variation((p.variation, sum(b - a for a, b in p.speech)) for p in parts),
        )


def mean_variation(turns: Iterable[tuple[float | None, float]]) -> float | None:
    """Takes each turn's variation and its seconds."""
    known = [(variation, seconds) for variation, seconds in turns if variation is not None]
    return sum(v * s for v, s in known) / sum(s for _, s in known) if known else None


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
        detected = np.zeros(len(energies), bool)
        for span in speech:
            start, end = (max(0, (at - self._start) // FRAME) for at in span)
            detected[start : max(end, start + 1)] = True
        stretches = _stretches(decibels(energies), detected)
        spoken = np.concatenate([energies[start:end] for start, end in stretches])
        phrases = spoken[: len(spoken) // PHRASE_FRAMES * PHRASE_FRAMES].reshape(-1, PHRASE_FRAMES)
        return Prosody(
            [(self._seconds(start), self._seconds(end)) for start, end in stretches],
            float(decibels(phrases.mean(axis=1)).std()) if len(phrases) >= 3 else None,
        )

    def _seconds(self, frame: int) -> float:
        return round((self._start + frame * FRAME) / RATE, 3)


def _stretches(levels: Samples, detected: Mask) -> list[tuple[int, int]]:
    """The detector says what is speech, and the level says exactly when it starts and stops."""
    peak, noise = np.percentile(levels[detected], 95), np.percentile(levels, 5)
    near = np.full(len(levels), peak)
    for run in _runs(detected, 1):
        if len(run) >= OWN_LEVEL_FRAMES:
            near[run] = min(peak, np.percentile(levels[run], 95))
    is_sound = levels >= np.minimum(np.maximum(near - AUDIBLE, noise + ABOVE_NOISE), near - LOUD)
    is_loud = levels >= max(peak - LOUD, noise + ABOVE_NOISE)
    voiced = detected | (is_loud & _shortly_before(detected, LOUD_LATENESS))
    runs = _runs(is_sound & _shortly_before(voiced, SOFT_LATENESS), SHORTEST_GAP)
    return _without_clicks([(int(run[0]), int(run[-1]) + 1) for run in runs], detected)


def _without_clicks(stretches: list[tuple[int, int]], detected: Mask) -> list[tuple[int, int]]:
    words: list[tuple[int, int]] = []
    for start, end in stretches:
        is_heard = detected[start : end + SOFT_LATENESS].sum() > DOUBTFUL
        ends_a_word = words and start - words[-1][1] <= LONGEST_STOP
        if is_heard or ends_a_word or end - start > LONGEST_CLICK:
            words.append((start, end))
    return words or stretches


def _runs(mask: Mask, longest_step: int) -> list[NDArray[np.intp]]:
    frames = np.flatnonzero(mask)
    return np.split(frames, np.flatnonzero(np.diff(frames) > longest_step) + 1)


def _shortly_before(mask: Mask, frames: int) -> Mask:
    return np.convolve(mask, np.ones(frames + 1))[frames:] > 0
