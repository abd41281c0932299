"""In a clip of several sentences, Whisper now and then leaves one out, with full confidence."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from voice.audio import RATE, Samples
from voice.stt.activity import FRAME, OPENS_AT, probabilities_in
from voice.stt.words import LONGEST_WORD, Word

SHORTEST_CLIP = 5 * RATE

_FRAMES_A_SECOND = RATE / FRAME
_PAUSE_FRAMES = 8


def where_to_halve(samples: Samples, words: Sequence[Word]) -> int | None:
    """The clearest pause near the middle, if the words leave some speech unaccounted for."""
    marks = [0, *(word.start for word in words), words[-1].end, len(samples) / RATE]
    if not (gaps := [gap for gap in pairwise(marks) if gap[1] - gap[0] > LONGEST_WORD]):
        return None
    probabilities = probabilities_in(samples)
    voiced = np.concatenate([[0], np.cumsum(probabilities >= OPENS_AT)]) / _FRAMES_A_SECOND
    starts, ends = (np.array(gaps) * _FRAMES_A_SECOND).astype(int).clip(0, len(probabilities)).T
    if (voiced[ends] - voiced[starts]).max() <= LONGEST_WORD:
        return None
    first, last = np.searchsorted(voiced, [voiced[-1] / 4, voiced[-1] * 3 / 4])
    smoothed = np.convolve(probabilities, np.ones(_PAUSE_FRAMES), "same")
    return int(first + smoothed[first:last].argmin()) * FRAME
