"""Whether a speaker has plainly finished a sentence, or plainly stopped in the middle of one."""

import re

from voice.punctuation import ends_a_sentence
from voice.turntaking.phrases import is_dangling

_OPEN_ENDINGS = (",", ";", ":", "...", "…", "-", "\N{EN DASH}")
# Whisper also closes fragments with a full stop, but it is less sure of their words.
_SURE = 0.7
_FEWEST_WORDS = 3


def is_complete(text: str, language: str, confidence: float) -> bool:
    return (
        ends_a_sentence(text)
        and confidence >= _SURE
        and len(text.split()) >= _FEWEST_WORDS
        and not is_unfinished(text, language)
    )


def is_unfinished(text: str, language: str) -> bool:
    if text.endswith(_OPEN_ENDINGS):
        return True
    last_word = re.search(r"(?:^|\s)(\w+)\.?$", text)
    return bool(last_word and is_dangling(last_word[1], language))
