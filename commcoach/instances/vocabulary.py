"""Reads hints from a list as people paste it, or from a prompt in prose."""

import unicodedata

import regex

from voice.languages import has_words

_SEPARATORS = regex.compile(r"[\n\r\t,;、，；]|[:!?]\s|(?<=\p{L}{3})\.\s")
_DECORATION = regex.compile(r"""^(\d+[.)]\s|[-*•·"'“”„«»‘\p{Pd}\s])+|["'“”«»’.!?:。\s]+$""")
_NAME = regex.compile(r"\b\w*\p{Lu}[\w-]*(?: \p{Lu}[\w-]*)*")
_MOST_WORDS = 5


def hints_in(text: str) -> list[str]:
    visible = regex.sub(
        r"[\N{BYTE ORDER MARK}\u200b\u00ad]", "", unicodedata.normalize("NFC", text)
    )
    hints = []
    for entry in _SEPARATORS.split(visible):
        words = _DECORATION.sub("", entry).split()
        if len(words) <= _MOST_WORDS:
            hints.append(" ".join(words))
        if len(words) > _MOST_WORDS or (len(words) > 2 and any(map(str.islower, words))):
            hints += _NAME.findall(" ".join(words))
        if len(words) > 2 and not any(map(str.islower, words)):
            hints += words  # One long name, or several with only spaces between them.
    return list(dict.fromkeys(filter(has_words, hints)))
