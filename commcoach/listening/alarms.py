"""The client has paused the coach for a sound, and waits to learn whether that was the user."""

import math
from dataclasses import dataclass

from commcoach.listening import messages
from voice.turntaking.overlaps import Overlap, should_resume


@dataclass
class Alarm:
    report: messages.Overlap
    seconds: float = 0
    """Of audio after the first chunk, which holds what was kept from before."""
    is_answered: bool = False
    was_the_user: bool = False

    @property
    def overlap(self) -> Overlap:
        report = self.report
        left = math.inf if report.left_ms is None else report.left_ms / 1000
        return Overlap(report.text, report.played_ms / 1000, left, report.has_echo)

    @property
    def is_in_doubt(self) -> bool:
        return self.report.by_voice and not self.was_the_user

    def is_false(self, *, has_sound: bool, has_words: bool) -> bool:
        """True at most once."""
        if self.is_answered or not self.is_in_doubt:
            return False
        self.is_answered = should_resume(self.seconds, has_sound=has_sound, has_words=has_words)
        return self.is_answered
