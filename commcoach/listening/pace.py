import time

from voice.stt.recogniser import Clip, Lane, Recogniser, Recognition

LEAD_SECONDS = 15
"""More than a short network gap leaves to catch up on."""
LIVE_SPEED = 1.5
"""Slower than this, a lead melts away."""


class PacedRecogniser:
    """A stream that runs far ahead of the clock is in effect an upload, and ranks as one."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._spoken_until = 0.0

    def note(self, seconds: float) -> None:
        self._spoken_until = max(self._spoken_until, time.monotonic()) + seconds / LIVE_SPEED

    def caught_up(self) -> None:
        """Nothing waits any more, so a stream that has resumed will soon count as live again."""
        self._spoken_until = min(self._spoken_until, time.monotonic() + LEAD_SECONDS + 1)

    async def recognise(self, clip: Clip, lane: Lane) -> Recognition:
        if lane == Lane.FINAL and self._spoken_until > time.monotonic() + LEAD_SECONDS:
            lane = Lane.UPLOAD
        return await self._recogniser.recognise(clip, lane)
