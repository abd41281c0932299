"""Audio as the rest of the code sees it: mono float32 samples, and 16-bit PCM on the wire."""

import io
import wave

import numpy as np
import soxr
from numpy.typing import NDArray

type Samples = NDArray[np.float32]

RATE = 16_000
"""Samples a second, for everything that listens."""

NO_SAMPLES: Samples = np.zeros(0, np.float32)


def samples_in(seconds: float) -> int:
    return round(seconds * RATE)


def from_pcm(pcm: bytes) -> Samples:
    samples: Samples = np.divide(np.frombuffer(pcm, "<i2"), 32768, dtype=np.float32)
    return samples


def to_pcm(samples: Samples) -> bytes:
    scaled = samples * 32768
    return np.rint(scaled, out=scaled).clip(-32768, 32767, out=scaled).astype("<i2").tobytes()


def to_wav(pcm: bytes, rate: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes(pcm)
    return file.getvalue()


def decibels(energies: Samples) -> Samples:
    levels: Samples = 10 * np.log10(energies + 1e-10)
    return levels


def mixed(channels: Samples) -> Samples:
    """Their mean, unless they cancel out, as a microphone on the wrong cable makes them do."""
    total = channels.sum(axis=0)
    cancels = len(channels) == 2 and 10 * np.square(total).sum() < np.square(channels).sum()
    mono: Samples = channels[0] if cancels else total / len(channels)
    return mono


class PcmConverter:
    """Converts PCM to mono at another rate, wherever the chunks happen to be cut."""

    def __init__(self, rate: int, channels: int, to_rate: int = RATE) -> None:
        self._channels = channels
        self._partial_frame = b""
        self._resampler = None if rate == to_rate else soxr.ResampleStream(rate, to_rate, 1)

    def convert(self, pcm: bytes) -> Samples:
        pcm = self._partial_frame + pcm
        whole = len(pcm) - len(pcm) % (2 * self._channels)
        self._partial_frame = pcm[whole:]
        mono = from_pcm(pcm[:whole])
        if self._channels > 1:
            mono = mixed(mono.reshape(-1, self._channels).T)
        return self._resampler.resample_chunk(mono) if self._resampler else mono

    def flush(self) -> Samples:
        """The samples that the resampler's filter still holds."""
        if self._resampler is None:
            return NO_SAMPLES
        rest: Samples = self._resampler.resample_chunk(NO_SAMPLES, last=True)
        self._resampler.clear()
        return rest
