"""A stream's chunks by number: which are new, and which the client need no longer keep."""

from collections import deque
from typing import NamedTuple

from voice.audio import RATE
from voice.failure import Failure

SMALLEST_CHARGE_SECONDS = 0.01
"""So that empty chunks also reach the limit."""


class Position(NamedTuple):
    """The first byte that no stored final covers."""

    seq: int
    offset: int


class _Entry(NamedTuple):
    seq: int
    start: int
    end: int


class Chunks:
    """Bytes are counted from the first that this socket passes on for recognition."""

    def __init__(
        self, rate: int, channels: int, limit_seconds: float, resume_at: Position | None
    ) -> None:
        self._rate = rate
        self._frame_bytes = 2 * channels
        self._limit_seconds = limit_seconds
        self._resume_at = resume_at or Position(0, 0)
        self._tolerates_gaps = resume_at is None
        self._unsettled: deque[_Entry] = deque()
        self._received = 0
        self._anchor = (0, 0)
        self.last_seq: int | None = None
        self.settled = max(0, self._resume_at.seq - 1)

    def seconds(self, byte_count: int) -> float:
        return byte_count / self._frame_bytes / self._rate

    def accept(self, seq: int, pcm: bytes) -> bytes:
        """The part of the chunk that is still to be recognised."""
        if self.last_seq is not None and seq <= self.last_seq:
            return b""
        if self.last_seq is not None and seq != self.last_seq + 1 and not self._tolerates_gaps:
            raise Failure("seq_gap", f"Chunk {self.last_seq + 1} is missing before chunk {seq}.")
        self._check_room(len(pcm))
        self.last_seq = seq
        if seq < self._resume_at.seq:
            return b""
        skipped = self._resume_at.offset if seq == self._resume_at.seq else 0
        start, pcm = self._received - skipped, pcm[skipped:]
        self._received += len(pcm)
        self._unsettled.append(_Entry(seq, start, self._received))
        return pcm

    def align(self, sample: int, byte: int) -> None:
        """Notes that they coincide, which keeps resampling's rounding from adding up."""
        self._anchor = sample, byte - byte % self._frame_bytes

    def position_of(self, sample: int) -> Position:
        byte = self._byte_of(sample)
        for entry in self._unsettled:
            if entry.end > byte:
                return Position(entry.seq, byte - entry.start)
        return Position((self.last_seq or 0) + 1, 0)

    def settle(self, sample: int) -> None:
        byte = self._byte_of(sample)
        while self._unsettled and self._unsettled[0].end <= byte:
            entry = self._unsettled.popleft()
            # A client that resumed in the middle of a sample would send noise.
            if entry.end % self._frame_bytes == 0:
                self.settled = entry.seq

    def _byte_of(self, sample: int) -> int:
        anchor_sample, anchor_byte = self._anchor
        return anchor_byte + (sample - anchor_sample) * self._rate // RATE * self._frame_bytes

    def _check_room(self, size: int) -> None:
        first = self._unsettled[0].start if self._unsettled else self._received
        waiting = self.seconds(self._received + size - first)
        if max(waiting, len(self._unsettled) * SMALLEST_CHARGE_SECONDS) > self._limit_seconds:
            problem = f"More than {self._limit_seconds:g} seconds of audio are unsettled."
            raise Failure("limit_exceeded", f"{problem} Send more slowly.")
