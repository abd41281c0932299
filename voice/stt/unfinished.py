"""Whether a speaker has plainly stopped in mid-sentence."""

import re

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


def is_unfinished(text: str, language: str) -> bool:
    if text.endswith(_OPEN_ENDINGS):
        return True
    last_word = re.search(r"(?:^|\s)(\w+)\.?$", text)
    return bool(last_word and last_word[1].lower() in _DANGLING.get(language, "").split())
