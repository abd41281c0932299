from typing import IO

import av
import numpy as np

from voice.audio import RATE, Samples
from voice.failure import Failure

# Playlists and concat lists are absent on purpose: they make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,mp3,ogg,matroska,webm,mov,mp4,m4a,flac,aac,aiff,caf,amr"


def decode_recording(file: IO[bytes], max_seconds: float, rate: int = RATE) -> Samples:
    """Reads a recording of any common format, whatever its name or content type claims."""
    resampler = av.AudioResampler("flt", "mono", rate)
    parts: list[Samples] = []
    length = 0
    try:
        with av.open(
            file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
        ) as container:
            if not container.streams.audio:
                raise Failure("unsupported_format", "The file has no audio track.")
            for frame in container.decode(audio=0):
                for mono in resampler.resample(frame):
                    parts.append(_samples(mono))
                    length += mono.samples
                if length > max_seconds * rate:
                    raise Failure(
                        "limit_exceeded", f"The recording is longer than {max_seconds:g} seconds."
                    )
            parts.extend(map(_samples, resampler.resample(None)))
    except (av.FFmpegError, ValueError, OSError) as error:
        raise Failure(
            "unsupported_format",
            "The file is not audio, or it is damaged. Send WAV, MP3, Ogg, WebM, M4A or FLAC.",
        ) from error
    if not parts:
        raise Failure("unsupported_format", "The recording is empty.")
    return np.concatenate(parts)


def _samples(frame: av.AudioFrame) -> Samples:
    return np.asarray(frame.to_ndarray()[0], np.float32)
