"""A sound during the coach's reply: is it the user's turn, or should the coach go on?"""

from dataclasses import dataclass

from rapidfuzz import fuzz

from voice.turntaking.phrases import is_a_backchannel, objects, words_of

# In seconds.
USUAL_ECHO, LONGEST_ECHO = 0.9, 1.5
"""The coach pauses at the sound, so its echo cannot last."""
NEARLY_OVER = 0.5
"""With this little of the reply left, "yes" is an answer to it."""
CUTTING_IN = 2.5
"""Whoever speaks this early in a reply had not finished."""
RESUME_AFTER_NOISE, RESUME_WITHOUT_WORDS = 0.7, 5.0

ECHOS_LIKENESS = 80
"""In percent."""
FEWEST_WORDS_FOR_A_LIKENESS = 3
"""Fewer must be the very same: "what" is much like "that"."""
LEAST_CONFIDENCE, LEAST_CONFIDENCE_OVER_ECHO = 0.45, 0.75
"""Below it, a short sound's words are the recogniser's guess."""


@dataclass(frozen=True)
class Overlap:
    """Where the coach was when it paused."""

    last_words: str
    played: float
    left: float
    has_echo: bool = True
    """As far as the client can tell. A browser's echo cancellation still lets some through."""

    def is_a_turn(self, text: str, language: str, confidence: float, seconds: float) -> bool:
        is_answerable = self.left <= NEARLY_OVER
        if is_a_backchannel(text, language) and not is_answerable:
            return False
        if seconds > LONGEST_ECHO:
            return True
        is_an_objection = objects(text, language)
        is_plainly_meant = is_answerable or is_an_objection or text.endswith("?")
        if (self.has_echo or not is_plainly_meant) and self._is_repeated_by(text):
            return False
        is_expected = text.endswith("?") or is_a_backchannel(text, language)
        may_be_misheard_echo = self.has_echo and seconds <= USUAL_ECHO and not is_expected
        least = LEAST_CONFIDENCE_OVER_ECHO if may_be_misheard_echo else LEAST_CONFIDENCE
        return is_an_objection or confidence >= least

    @property
    def cut_into_an_answer(self) -> bool:
        return self.played < CUTTING_IN and self.left > NEARLY_OVER

    def _is_repeated_by(self, text: str) -> bool:
        heard, said = (f" {' '.join(words_of(one))} " for one in (text, self.last_words))
        if len(words_of(text)) < FEWEST_WORDS_FOR_A_LIKENESS or len(heard) > len(said):
            return heard in said
        return fuzz.partial_ratio(heard, said) >= ECHOS_LIKENESS


def should_resume(seconds: float, *, has_sound: bool, has_words: bool) -> bool:
    """For a coach that has paused for this many seconds of audio, in which no turn has ended."""
    if not has_sound:
        return seconds >= RESUME_AFTER_NOISE
    return seconds >= RESUME_WITHOUT_WORDS and not has_words
