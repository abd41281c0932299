from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from faster_whisper.tokenizer import Tokenizer
from pydantic import BaseModel

from voice.languages import WITHOUT_SPACES, has_words

ENCODER_FRAMES_A_SECOND = 50
LONGEST_WORD = 2
"""Seconds. The longest real words take 1.6, but Whisper adds any noise or skipped speech."""
_CLOSING = ("?", "!", ":", ";", "%", "...")


class Word(NamedTuple):
    text: str
    """With the space before it, and its punctuation."""
    start: float
    end: float

    def later(self, seconds: float) -> Self:
        return self._replace(start=self.start + seconds, end=self.end + seconds)


class TimedWord(BaseModel):
    """A word as clients get it."""

    word: str
    start: float
    end: float

    @classmethod
    def of(cls, word: Word) -> Self:
        return cls(word=word.text.strip(), start=round(word.start, 2), end=round(word.end, 2))


def timed_words(tokenizer: Tokenizer, tokens: list[int], first_frames: Sequence[int]) -> list[Word]:
    texts, groups = tokenizer.split_to_word_tokens(tokens)
    times = [
        first_frames[index] / ENCODER_FRAMES_A_SECOND
        for index in accumulate(map(len, groups), initial=0)
    ]
    words: list[Word] = []
    for word in map(Word, texts, times[:-1], times[1:], strict=True):
        if not words or _begins_a_word(words[-1].text, word.text, tokenizer.language_code):
            words.append(word)
        else:
            end = word.end if has_words(word.text) else words[-1].end
            words[-1] = Word(words[-1].text + word.text, words[-1].start, end)
    return words


def _begins_a_word(before: str, text: str, language: str) -> bool:
    """Punctuation stays with its word, and "1,250" or "well-known" in one piece."""
    if not has_words(before) or text.strip() in _CLOSING:
        return False
    return text.startswith(" ") or (language in WITHOUT_SPACES and has_words(text))


def fitted(words: Sequence[Word], speech: Sequence[tuple[float, float]]) -> list[Word]:
    """Whisper gives each pause to a word beside it. This keeps words inside the speech."""
    result: list[Word] = []
    for word in words:
        start, end = max(speech, key=lambda s: min(s[1], word.end) - max(s[0], word.start))
        start = max(start, result[-1].end) if result else start
        times = (max(start, min(end, at)) for at in (word.start, word.end))
        result.append(Word(word.text, *times))
    return result
