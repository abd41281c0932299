from collections.abc import Iterator
from itertools import groupby
from typing import IO

import av
import numpy as np
import soxr
from av.container import InputContainer

from voice.audio import NO_SAMPLES, RATE, Samples, mixed
from voice.failure import Failure
from voice.trailing_sound import refuse_trailing_sound

# Playlists and concat lists are absent on purpose: they make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,mp3,ogg,matroska,webm,mov,mp4,m4a,flac,aac,aiff,caf,amr,mpeg"
_BAD_PACKETS = 3
_MOST_TRACKS = 6
_SILENT, _FAR_TOO_LOUD = 0.001, 100


def decode_recording(file: IO[bytes], max_seconds: float, rate: int = RATE) -> Samples:
    """Reads a recording of any common format, whatever its name or content type claims."""
    options = {"format_whitelist": _CONTAINERS}
    try:
        for track in range(_MOST_TRACKS):
            file.seek(0)
            with av.open(file, "r", options=options) as container:
                if not container.streams.audio:
                    raise Failure("unsupported_format", "The file has no audio track.")
                samples = _decode(_frames(file, container, track), max_seconds, rate)
                peak = max(samples.max(initial=0), -samples.min(initial=0))
                # A screen recorder may keep the microphone on a track after an unused one.
                if peak > _SILENT or track + 1 == len(container.streams.audio):
                    break
    except (av.FFmpegError, ValueError, OSError) as error:
        raise Failure(
            "unsupported_format",
            "The file is not audio, or it is damaged. Send WAV, MP3, Ogg, WebM, M4A or FLAC.",
        ) from error
    if not len(samples):
        raise Failure("unsupported_format", "The recording is empty.")
    if peak > _FAR_TOO_LOUD:  # Integers that were saved as floats without scaling.
        samples /= peak
    return samples


def _decode(frames: Iterator[av.AudioFrame], max_seconds: float, rate: int) -> Samples:
    parts, length = [NO_SAMPLES], 0.0
    # Files that were joined can change their rate on the way.
    for own_rate, run in groupby(frames, lambda frame: frame.sample_rate):
        resampler = soxr.ResampleStream(own_rate, rate, 1)
        for frame in run:
            parts.append(resampler.resample_chunk(_mono(frame)))
            if (length := length + frame.samples / own_rate) > max_seconds:
                problem = f"The recording is longer than {max_seconds:g} seconds."
                raise Failure("limit_exceeded", problem)
        parts.append(resampler.resample_chunk(NO_SAMPLES, last=True))
    return np.concatenate(parts)


def _frames(file: IO[bytes], container: InputContainer, track: int) -> Iterator[av.AudioFrame]:
    """Tags and cut-off ends make a bad packet or two in sound files. More would lose words."""
    bad_packets = end = 0
    for packet in container.demux(stream := container.streams.audio[track]):
        end = max(end, (packet.pos or 0) + packet.size)
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if (bad_packets := bad_packets + 1) > _BAD_PACKETS:
                raise
    # Of MP3 inside a WAV, FFmpeg knows the packets' positions only roughly.
    is_plain_wav = container.format.name == "wav" and "pcm_" in stream.name
    refuse_trailing_sound(file, end, is_plain_wav=is_plain_wav)


def _mono(frame: av.AudioFrame) -> Samples:
    """FFmpeg's own downmix drops some channels, and refuses layouts that it cannot name."""
    values = frame.to_ndarray()
    channels = values if frame.format.is_planar else values.reshape(frame.samples, -1).T
    samples = channels.astype(np.float32)
    if values.dtype.kind != "f":
        samples = samples / 2 ** (frame.format.bits - 1) - (values.dtype.kind == "u")
    return mixed(samples)
