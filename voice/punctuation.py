"""What ends a sentence or a clause, in any script."""

import regex

SENTENCE_MARKS = ".!?…。！？।؟"
CLOSERS = "\"'»«“”’)\\]*_」"
"""What may follow a mark. Both are written for use inside a pattern's brackets."""

_SENTENCE_END = regex.compile(rf"[{SENTENCE_MARKS}][{CLOSERS}]*\s*$")
_CLAUSE_END = regex.compile(rf"[\p{{Terminal_Punctuation}}{SENTENCE_MARKS}][{CLOSERS}]*\s*$")


def ends_a_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def ends_a_clause(text: str) -> bool:
    return bool(_CLAUSE_END.search(text))
