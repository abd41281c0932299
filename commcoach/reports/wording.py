"""Habits that show in a transcript. Only phrases that rarely mean anything else are listed."""

import re
from collections import Counter
from itertools import pairwise

from voice.languages import WITHOUT_SPACES

_HEDGES = {
    "en": "maybe, perhaps, probably, possibly, somewhat, somehow, i think, i guess, i suppose, "
    "i'm not sure, i am not sure, i feel like, more or less, a little bit",
    "de": "vielleicht, eventuell, wahrscheinlich, möglicherweise, vermutlich, eigentlich, "
    "irgendwie, ich glaube, glaube ich, ich würde sagen, ich bin nicht sicher, "
    "ich bin mir nicht sicher, mehr oder weniger, ein bisschen",
}
_FILLERS = {
    "en": "basically, actually, literally, anyway, or whatever, and stuff",
    "de": "quasi, sozusagen, gewissermaßen, im prinzip, im endeffekt, im grunde, na ja, naja, "
    "sag ich mal, und so weiter",
}
# These are fillers only where the transcript sets them off with punctuation.
_ASIDES = {"en": "you know, i mean, like, well", "de": "also, genau, ne, halt"}
# Doubled, these are still good grammar.
_DOUBLES = {"en": "that had", "de": "der die das den dem sie ihr", "fr": "nous vous"}

_WORD = re.compile(r"[^\s\N{EM DASH}]*[^\W_][^\s\N{EM DASH}]*")


def _any_of(phrases: str) -> str:
    return "|".join(sorted(phrases.split(", "), key=len, reverse=True))


_HEDGE = {language: re.compile(rf"\b({_any_of(p)})\b") for language, p in _HEDGES.items()}
_FILLER = {
    language: re.compile(
        rf"\b({_any_of(phrases)})\b|(?:^|(?<=[,.!?] ))({_any_of(_ASIDES[language])})(?=,)"
    )
    for language, phrases in _FILLERS.items()
}


def count_words(text: str, language: str) -> int | None:
    return None if language in WITHOUT_SPACES else len(_WORD.findall(text))


def hedges(text: str, language: str) -> Counter[str] | None:
    """None for a language without a list, where zero would be a false result."""
    return _found(_HEDGE.get(language), text)


def fillers(text: str, language: str) -> Counter[str] | None:
    return _found(_FILLER.get(language), text)


def repeats(text: str, language: str) -> Counter[str]:
    """Words said twice in a row, inside one sentence."""
    allowed = _DOUBLES.get(language, "").split()
    return Counter(
        word
        for first, second in pairwise(text.lower().split())
        if (word := first.rstrip(",-…")) == second.rstrip(",.!?;:-…")
        and word.replace("'", "").isalpha()
        and word not in allowed
    )


def _found(pattern: re.Pattern[str] | None, text: str) -> Counter[str] | None:
    if pattern is None:
        return None
    return Counter(match[0] for match in pattern.finditer(text.lower().replace("’", "'")))
