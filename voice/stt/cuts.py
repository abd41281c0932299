"""Where to cut speech that has no pause.

Sound alone does not say: the stop inside "jackets" is as silent as the gap after it. Given half a
word or clause, Whisper completes it or leaves it out. So the words decide, and the sound refines.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from voice.audio import RATE, Samples, decibels, samples_in
from voice.punctuation import ends_a_clause, ends_a_sentence
from voice.stt.recogniser import Recognition
from voice.stt.words import LONGEST_WORD, Word

SEARCHED_SECONDS = 8
UNSURE_SECONDS = 1
"""At the clip's end, where Whisper has not heard how the words go on."""
SLACK_SECONDS = 0.06
"""How far off a word's start may be. Its end is less sure: before a full stop, 0.2 s early."""
LONGEST_GAP_SECONDS = 0.5
"""What lies further behind a word is speech that Whisper skipped."""

_FRAME = samples_in(0.01)
_GAP_FRAMES = 7


def without_its_unsure_end(samples: Samples, heard: Recognition) -> tuple[Recognition, int]:
    """For a clip that stops in mid-speech: the part to keep, and where the rest begins."""
    latest = len(samples) / RATE - UNSURE_SECONDS
    earliest = max(latest / 3, latest - SEARCHED_SECONDS)
    if places := list(_places_after_words(samples, heard.words, earliest, latest)):
        _, count, position = max(places)
    else:
        count = sum(word.end < earliest for word in heard.words)
        if count:  # What follows them may be speech that Whisper skipped.
            at = heard.words[count - 1].end + SLACK_SECONDS
        else:  # A first word ends where Whisper says, but is timed with the noise before it.
            at = min([latest, *(word.end for word in heard.words)]) - LONGEST_WORD
        at = max(earliest / 2, at)
        _, position = _quietest(samples, at, at + LONGEST_GAP_SECONDS)
    words = heard.words[:count]
    return replace(heard, text="".join(word.text for word in words), words=words), position


def _places_after_words(
    samples: Samples, words: Sequence[Word], earliest: float, latest: float
) -> Iterator[tuple[tuple[bool, bool, float], int, int]]:
    """Each one's rank, the number of words before it, and its position."""
    for count, word in enumerate(words, 1):
        if not earliest <= word.end <= latest or word.end - word.start > LONGEST_WORD:
            continue
        following = words[count].start if count < len(words) else math.inf
        if following - word.end <= LONGEST_GAP_SECONDS:
            gap = following - SLACK_SECONDS, following + SLACK_SECONDS
        else:
            gap = word.end + SLACK_SECONDS, word.end + LONGEST_GAP_SECONDS
        level, position = _quietest(samples, *gap)
        rank = ends_a_sentence(word.text), ends_a_clause(word.text), -level
        yield rank, count, position


def _quietest(samples: Samples, earliest: float, latest: float) -> tuple[float, int]:
    """Its level and position."""
    margin = _GAP_FRAMES * _FRAME // 2
    start = samples_in(earliest) - margin
    stretch = samples[start : samples_in(latest) + margin]
    frames = stretch[: len(stretch) // _FRAME * _FRAME].reshape(-1, _FRAME)
    # Averaged in decibels, a short silence beats a long soft sound such as an "f".
    levels = decibels((frames**2).mean(axis=1))
    gaps = np.convolve(levels, np.ones(_GAP_FRAMES) / _GAP_FRAMES, "valid")
    return float(gaps.min()), start + int(gaps.argmin()) * _FRAME + margin
