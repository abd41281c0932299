"""Words that say something about whose turn it is."""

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
_OPENERS = {
    "de": "also|tja|na ja|naja|nun|okay|gut|puh|(?:das ist )?(?:eine )?(?:gute|schwierige) frage"
    "|mal sehen|mal überlegen|moment",
    "en": "well|so|okay|ok|all right|alright|right|(?:that s )?(?:a )?(?:good|great|tough) question"
    "|let s see|let me (?:see|think)|i mean|i think",
}
_HUM = "[mh]{2,}|u+h+m*|u+m+|h+u+h|a+h+a*|o+h+|ä+h+m*|ok(?:ay|e)?|yeah"
_BACKCHANNELS = {
    "de": "ja|jo|genau|gut|stimmt|richtig|verstehe|ach|achso|so|klar|alles klar",
    "en": "yes|yep|yup|right|all right|alright|sure|i see|got it|true|good|cool|thanks|thank you",
    "fr": "oui|ouais|d accord|voilà",
    "it": "sì|certo|va bene",
    "es": "sí|vale|claro|ajá",
    "ru": "да|ага|угу|так|хорошо",
}
_OBJECTIONS = {
    "de": "nein|nee|halt|stopp|stop|moment|warte|warten|aber|entschuldigung",
    "en": "no|wait|stop|sorry|but|hold on|hang on|actually",
}


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def is_dangling(word: str, language: str) -> bool:
    return word.lower() in _DANGLING.get(language, "").split()


def is_an_opener(text: str, language: str) -> bool:
    """All that was said is what people say while they look for their answer."""
    return _consists_of(text, _OPENERS.get(language, _HUM))


def begins_with_an_opener(text: str, language: str) -> bool:
    opener = f"(?:{_OPENERS.get(language, _HUM)}|{_HUM}) "
    return bool(re.match(opener, " ".join(words_of(text))))


def is_a_backchannel(text: str, language: str) -> bool:
    """All that was said is what people say to show that they are listening."""
    return _consists_of(text, _BACKCHANNELS.get(language, _HUM))


def objects(text: str, language: str) -> bool:
    return bool(re.search(rf"\b(?:{_OBJECTIONS.get(language, 'stop')})\b", text.lower()))


def _consists_of(text: str, phrases: str) -> bool:
    return bool(re.fullmatch(f"(?:(?:{phrases}|{_HUM}) )++", " ".join([*words_of(text), ""])))
