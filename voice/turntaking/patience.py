"""How long the user must be silent before the coach speaks. docs/turn-taking.md has the reasons."""

from dataclasses import dataclass
from typing import Self

from voice.languages import WITHOUT_SPACES
from voice.punctuation import ends_a_sentence
from voice.turntaking.endings import is_unfinished
from voice.turntaking.phrases import begins_with_an_opener, is_an_opener

# All in seconds.
AFTER_A_SENTENCE, AFTER_A_LONG_ANSWER, WHILE_THINKING = 0.76, 1.38, 3.0
SHORT_ANSWER, LONG_ANSWER = 4.0, 6.0
HESITANT_PAUSE = 0.35
"""Whoever has paused this long and gone on is not saying one short sentence."""
WORDS_A_SECOND = 2.5


@dataclass(frozen=True)
class Answer:
    """What the user has said since the coach last spoke."""

    last_words: str
    language: str
    seconds: float
    longest_pause: float = 0
    was_cut_into: bool = False
    is_punctuated: bool = True

    @classmethod
    def from_a_browser(cls, text: str, language: str) -> Self:
        """A browser's recogniser tells no times, and most set no full stops."""
        return cls(text, language, len(text.split()) / WORDS_A_SECOND, is_punctuated=False)


def patience_after(answer: Answer) -> float:
    text, language = answer.last_words, answer.language
    if answer.was_cut_into or _breaks_off(answer):
        return WHILE_THINKING
    if answer.longest_pause >= HESITANT_PAUSE or begins_with_an_opener(text, language):
        return AFTER_A_LONG_ANSWER
    share = min(1, max(0, (answer.seconds - SHORT_ANSWER) / (LONG_ANSWER - SHORT_ANSWER)))
    return AFTER_A_SENTENCE + share * (AFTER_A_LONG_ANSWER - AFTER_A_SENTENCE)


def _breaks_off(answer: Answer) -> bool:
    text, language = answer.last_words, answer.language
    would_have_a_stop = answer.is_punctuated and language not in WITHOUT_SPACES
    return (
        is_unfinished(text, language)
        or is_an_opener(text, language)
        or (would_have_a_stop and not ends_a_sentence(text))
    )
