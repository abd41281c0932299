"""Vocabulary hints. They can only respell words that were heard without them.

As a plain prompt, hints appear from noise and make Whisper skip clauses. So a clip is decoded again
only if its text comes close to a hint, and only the hints are taken from the second text.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from anyascii import anyascii
from rapidfuzz import fuzz, process

CLOSE = 60
"""Percent of similarity in spelling."""
MOST_AT_ONCE = 8
_LONGEST_RUN = 4


def near_misses(text: str, hints: Sequence[str]) -> list[str]:
    """The hints that some of the text's words resemble, the closest first."""
    missing = [hint for hint in hints if not _pattern(hint).search(text)]
    words = _letters_by_word(text)
    runs = [
        "".join(words[start : start + length])
        for start in range(len(words))
        for length in range(1, _LONGEST_RUN + 1)
    ]
    if not (missing and runs):
        return []
    scores = process.cdist([_letters(hint) for hint in missing], runs, scorer=fuzz.ratio)
    ranked = sorted(zip(scores.max(axis=1), missing, strict=True), reverse=True)
    return [hint for score, hint in ranked[:MOST_AT_ONCE] if score >= CLOSE]


def respelled(text: str, hinted: str, hints: Sequence[str]) -> str:
    """`text`, with those hints that `hinted` has in the place of similar words."""
    old, new = _pieces(text), _pieces(hinted)
    hinted_words = {
        word for hint in hints if _pattern(hint).search(hinted) for word in _pieces(hint)
    }
    result: list[str] = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        heard, proposed = old[start:end], new[new_start:new_end]
        has_a_hint = any(word.isalnum() and word in hinted_words for word in proposed)
        is_similar = fuzz.ratio(_letters("".join(heard)), _letters("".join(proposed))) >= CLOSE
        result += proposed if has_a_hint and is_similar else heard
    return "".join(result)


def _pattern(hint: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(hint)}(?![^\W_])")


def _pieces(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|[\W_]+", text)


def _letters_by_word(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", anyascii(text).lower())


def _letters(text: str) -> str:
    return "".join(_letters_by_word(text))
