from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchmarks.corpus import Recording, words
from benchmarks.speaker import Heard


def spread(seconds: Sequence[float]) -> str:
    if not seconds:
        return "none"
    median, high = np.percentile(seconds, [50, 95]) * 1000
    return f"median {median:.0f} ms, 95th percentile {high:.0f} ms (n = {len(seconds)})"


@dataclass(frozen=True)
class Latencies:
    first_texts: list[float]
    right_words: list[float]
    finals: list[float]

    @classmethod
    def of(cls, clips: Sequence[Recording], heard: Sequence[Heard]) -> Self:
        latencies = cls([], [], [])
        for clip, one in zip(clips, heard, strict=True):
            start, end = clip.speech_span
            first_word, texts = (
                words(clip.text, clip.language)[:1],
                sorted(one.interims + one.finals),
            )
            right = [at for at, text in texts if words(text, clip.language)[:1] == first_word]
            latencies.first_texts.extend(at - start for at, _ in texts[:1])
            latencies.right_words.extend(at - start for at in right[:1])
            latencies.finals.extend(at - end for at, _ in one.finals[-1:])
        return latencies

    def __str__(self) -> str:
        return (
            f"  first text after speech starts: {spread(self.first_texts)}\n"
            f"  right first word:               {spread(self.right_words)}\n"
            f"  final after speech ends:        {spread(self.finals)}"
        )
