"""Is someone speaking? webrtcvad is the cheap gate, and Silero confirms."""

from collections import deque
from typing import Protocol

import numpy as np
import webrtcvad
from faster_whisper.vad import get_vad_model

from voice.audio import RATE, Samples, to_pcm

FRAME = 512
"""Samples per decision: the 32 ms that Silero takes."""

OPENS_AT = 0.5
CONTINUES_AT = 0.35
_CLEAR_AT = 0.85

_GATE_SAMPLES = 480  # webrtcvad takes 30 ms at most.
_GATE_HOLD_FRAMES = 30  # webrtcvad loses soft speech, so it may only open the gate, not shut it.
_WARM_UP_FRAMES = 8
_CONTEXT_SAMPLES = 64


class Detector(Protocol):
    def speech_probability(self, frame: Samples) -> float: ...


class SpeechDetector:
    """Carries state from frame to frame, so each stream has its own."""

    def __init__(self) -> None:
        self._gate = webrtcvad.Vad(0)
        self._open_for = 0
        self._skipped: deque[Samples] = deque(maxlen=_WARM_UP_FRAMES)
        self._silero = _Silero()

    def speech_probability(self, frame: Samples) -> float:
        if self._gate.is_speech(to_pcm(frame[:_GATE_SAMPLES]), RATE):
            self._open_for = _GATE_HOLD_FRAMES
        if not self._open_for:
            self._skipped.append(frame)
            return 0.0
        if self._skipped:
            self._silero = _Silero()
            while self._skipped:
                self._silero.step(self._skipped.popleft())
        probability = self._silero.step(frame)
        self._open_for = _GATE_HOLD_FRAMES if probability >= OPENS_AT else self._open_for - 1
        return probability


def is_clearly_speech(samples: Samples) -> bool:
    """A voice at the microphone takes Silero close to 1. Babble and music leave it undecided."""
    probabilities = get_vad_model()(np.pad(samples, (0, FRAME - len(samples) % FRAME)))
    voiced = probabilities[probabilities >= CONTINUES_AT]
    return bool(len(voiced) and np.percentile(voiced, 75) >= _CLEAR_AT)


class _Silero:
    """faster-whisper's wrapper forgets the model's state between calls; a stream must keep it."""

    def __init__(self) -> None:
        self._session = get_vad_model().session
        self._h = self._c = np.zeros((1, 1, 128), np.float32)
        self._context: Samples = np.zeros(_CONTEXT_SAMPLES, np.float32)

    def step(self, frame: Samples) -> float:
        window = np.concatenate([self._context, frame])[None]
        inputs = {"input": window, "h": self._h, "c": self._c}
        probability, self._h, self._c = self._session.run(None, inputs)
        self._context = frame[-_CONTEXT_SAMPLES:]
        return float(probability.item())
