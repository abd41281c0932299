import langcodes
from faster_whisper.tokenizer import _LANGUAGE_CODES as WHISPER_CODES

from voice.failure import Failure

AUTO = "auto"
WITHOUT_SPACES = ("zh", "yue", "ja", "th", "lo", "my", "km", "bo")

# Where Whisper's code is not the standard one.
_WHISPER_SPELLING = {"nb": "no", "fil": "tl", "jv": "jw", "cmn": "zh", "gsw": "de"}


def parse_language(tag: str) -> str:
    """Turns `de`, `de-DE` or `de_ch` into the code that the models know. `auto` stays."""
    if tag.lower() == AUTO:
        return AUTO
    try:
        code = langcodes.Language.get(tag).language or ""
    except ValueError:
        code = ""
    code = _WHISPER_SPELLING.get(code, code)
    if code not in WHISPER_CODES:
        raise Failure(
            "unsupported_language",
            f"The language {tag[:40]!r} is not supported. Use a tag such as de or en-US, or auto.",
        )
    return code


def english_name(code: str) -> str:
    return langcodes.Language.get(code).display_name("en")


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
