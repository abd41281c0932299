from collections.abc import Iterator
from typing import IO

import av
from av.container import InputContainer

from voice.audio import RATE, Samples, from_pcm
from voice.failure import Failure

# Playlists and concat lists are absent on purpose: they make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,mp3,ogg,matroska,webm,mov,mp4,m4a,flac,aac,aiff,caf,amr"
_BAD_PACKETS = 3


def decode_recording(file: IO[bytes], max_seconds: float, rate: int = RATE) -> Samples:
    """Reads a recording of any common format, whatever its name or content type claims."""
    # With a float format, FFmpeg would add the channels up and clip.
    resampler = av.AudioResampler("s16", "mono", rate)
    parts: list[bytes] = []
    length = 0
    try:
        with av.open(
            file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
        ) as container:
            if not container.streams.audio:
                raise Failure("unsupported_format", "The file has no audio track.")
            for frame in _frames(container):
                for mono in resampler.resample(frame):
                    parts.append(_pcm(mono))
                    length += mono.samples
                if length > max_seconds * rate:
                    raise Failure(
                        "limit_exceeded", f"The recording is longer than {max_seconds:g} seconds."
                    )
            parts.extend(map(_pcm, resampler.resample(None)))
    except (av.FFmpegError, ValueError, OSError) as error:
        raise Failure(
            "unsupported_format",
            "The file is not audio, or it is damaged. Send WAV, MP3, Ogg, WebM, M4A or FLAC.",
        ) from error
    if not parts:
        raise Failure("unsupported_format", "The recording is empty.")
    return from_pcm(b"".join(parts))


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Tags and cut-off ends make a bad packet or two in sound files. More would lose words."""
    bad_packets = 0
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if (bad_packets := bad_packets + 1) > _BAD_PACKETS:
                raise


def _pcm(frame: av.AudioFrame) -> bytes:
    return frame.to_ndarray().tobytes()
