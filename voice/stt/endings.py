"""Whether a speaker has plainly finished a sentence, or plainly stopped in the middle of one."""

import re

from voice.stt.turn import Transcript

# Only words that hardly ever end a sentence. Whisper puts a full stop after them all the same.
_DANGLING = {
    "de": "und oder aber weil dass sondern obwohl wenn ob falls sowie beziehungsweise äh ähm",
    "en": "and or but because although if unless whether the an my your our their um uh",
    "fr": "et ou mais car parce puisque lorsque une des du euh",
    "it": "e o ma perché il gli della",
    "es": "y o pero porque aunque el los las del",
    "ru": "и а но или если чтобы",
}
_OPEN_ENDINGS = (",", ";", ":", "...", "…", "-", "\N{EN DASH}")
# Whisper also closes fragments with a full stop, but it is less sure of their words.
_SURE = 0.7
_FEWEST_WORDS = 3


def is_complete(so_far: Transcript) -> bool:
    return (
        so_far.text.endswith((".", "?", "!"))
        and so_far.confidence >= _SURE
        and len(so_far.text.split()) >= _FEWEST_WORDS
        and not is_unfinished(so_far.text, so_far.language)
    )


def is_unfinished(text: str, language: str) -> bool:
    if text.endswith(_OPEN_ENDINGS):
        return True
    last_word = re.search(r"(?:^|\s)(\w+)\.?$", text)
    return bool(last_word and last_word[1].lower() in _DANGLING.get(language, "").split())
