from collections.abc import Iterator
from itertools import groupby
from typing import IO

import av
import numpy as np
import soxr
from av.container import InputContainer

from voice.audio import NO_SAMPLES, RATE, Samples
from voice.failure import Failure

# Playlists and concat lists are absent on purpose: they make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,mp3,ogg,matroska,webm,mov,mp4,m4a,flac,aac,aiff,caf,amr"
_BAD_PACKETS = 3


def decode_recording(file: IO[bytes], max_seconds: float, rate: int = RATE) -> Samples:
    """Reads a recording of any common format, whatever its name or content type claims."""
    parts: list[Samples] = []
    length = 0.0
    try:
        with av.open(
            file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
        ) as container:
            if not container.streams.audio:
                raise Failure("unsupported_format", "The file has no audio track.")
            # Files that were joined can change their rate on the way.
            for own_rate, frames in groupby(_frames(container), lambda frame: frame.sample_rate):
                resampler = soxr.ResampleStream(own_rate, rate, 1)
                for frame in frames:
                    parts.append(resampler.resample_chunk(_mono(frame)))
                    if (length := length + frame.samples / own_rate) > max_seconds:
                        problem = f"The recording is longer than {max_seconds:g} seconds."
                        raise Failure("limit_exceeded", problem)
                parts.append(resampler.resample_chunk(NO_SAMPLES, last=True))
    except (av.FFmpegError, ValueError, OSError) as error:
        raise Failure(
            "unsupported_format",
            "The file is not audio, or it is damaged. Send WAV, MP3, Ogg, WebM, M4A or FLAC.",
        ) from error
    if not parts:
        raise Failure("unsupported_format", "The recording is empty.")
    return np.concatenate(parts)


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Tags and cut-off ends make a bad packet or two in sound files. More would lose words."""
    bad_packets = 0
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if (bad_packets := bad_packets + 1) > _BAD_PACKETS:
                raise


def _mono(frame: av.AudioFrame) -> Samples:
    """FFmpeg's own downmix drops some channels, and refuses layouts that it cannot name."""
    values = frame.to_ndarray()
    channels = values if frame.format.is_planar else values.reshape(frame.samples, -1).T
    mono: Samples = channels.mean(axis=0, dtype=np.float32)
    if values.dtype.kind == "f":
        return mono
    full_scale = np.float32(2 ** (frame.format.bits - 1))
    return mono / full_scale - np.float32(values.dtype.kind == "u")
