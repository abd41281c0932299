"""Checks that what a language model quotes was really said by the user."""

import re
from collections.abc import Sequence

from commcoach.reports.delivery import Row
from commcoach.wire import Wire
from voice.languages import has_words
from voice.tts.sentences import split_sentences

_QUOTED = re.compile(
    r"""["“„”«»「](.*?)["”“»«」] | (?<!\w)['‘‚‹›](.+?)['’‘›‹](?!\w) | ^[ ]*>[ ]*([^\n]+)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_UNCLOSED = re.compile(r"""["“„«»「][^\n]*""")
# Private-use characters hold a quotation's place, so that it cannot be cut in two.
_PLACE, _INVENTED = "\ue000", "\ue001"


class Quotation(Wire):
    message_id: str
    text: str


def checked(answer: str, language: str, own: Sequence[Row]) -> tuple[str, list[Quotation]]:
    """The answer without the sentences that quote anything else, and its true quotations."""
    found: list[Quotation] = []

    def hold_place(match: re.Match[str]) -> str:
        quoted = match[match.lastindex or 0].strip()
        ending = "." if quoted.endswith((".", "!", "?")) else ""
        if quotation := _source(quoted, own):
            found.append(quotation)
        return f"{_PLACE if quotation else _INVENTED}words{ending}"

    masked = _QUOTED.sub(hold_place, re.sub(f"[{_PLACE}{_INVENTED}\0]", "", answer))
    kept, quotations, waiting = "", [], iter(found)
    for sentence in split_sentences(_UNCLOSED.sub(_INVENTED, masked), language):
        start, *rests = sentence.split(f"{_PLACE}words")
        inside = [next(waiting) for _ in rests]
        if _INVENTED not in sentence and has_words(sentence):
            kept += start + "".join(
                f"“{q.text}”{rest}" for q, rest in zip(inside, rests, strict=True)
            )
            quotations += inside
    return kept.strip(), quotations


def _source(quoted: str, own: Sequence[Row]) -> Quotation | None:
    """Case and punctuation may differ. The words and their order may not."""
    if words := re.findall(r"\w+", quoted):
        pattern = re.compile(r"(?<![\w'’])" + r"\W+".join(words) + r"(?!['’]?\w)", re.IGNORECASE)
        for row in own:
            if match := pattern.search(row.text):
                return Quotation(message_id=row.id, text=match[0])
    return None
