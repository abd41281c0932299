from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from faster_whisper.tokenizer import Tokenizer

from voice.languages import has_words

ENCODER_FRAMES_A_SECOND = 50


class Word(NamedTuple):
    text: str
    """With the space before it, and its punctuation."""
    start: float
    end: float

    def later(self, seconds: float) -> Self:
        return self._replace(start=self.start + seconds, end=self.end + seconds)


def timed_words(tokenizer: Tokenizer, tokens: list[int], first_frames: Sequence[int]) -> list[Word]:
    texts, groups = tokenizer.split_to_word_tokens(tokens)
    times = [
        first_frames[index] / ENCODER_FRAMES_A_SECOND
        for index in accumulate(map(len, groups), initial=0)
    ]
    words: list[Word] = []
    for word in map(Word, texts, times, times[1:]):
        if words and not has_words(words[-1].text):  # An opening quote or bracket.
            words[-1] = word._replace(text=words[-1].text + word.text)
        elif words and not has_words(word.text) and not word.text.startswith(" "):
            words[-1] = words[-1]._replace(text=words[-1].text + word.text)
        else:
            words.append(word)
    return words


def fitted(words: Sequence[Word], speech: Sequence[tuple[float, float]]) -> list[Word]:
    """Whisper gives each pause to a word beside it. This keeps words inside the speech."""
    result: list[Word] = []
    for word in words:
        start, end = max(speech, key=lambda s: min(s[1], word.end) - max(s[0], word.start))
        start = max(start, result[-1].end) if result else start
        times = (round(max(start, min(end, at)), 2) for at in (word.start, word.end))
        result.append(Word(word.text, *times))
    return result
