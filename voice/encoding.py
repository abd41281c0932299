"""Speech as a file in a common format."""

import io
from typing import Literal, NamedTuple, cast

import av
import av.filter
import numpy as np

Format = Literal["mp3", "opus", "aac", "flac", "wav", "pcm"]

RATE = 24_000


class _Kind(NamedTuple):
    container: str
    codec: str
    media_type: str


KINDS: dict[Format, _Kind] = {
    "mp3": _Kind("mp3", "libmp3lame", "audio/mpeg"),
    "opus": _Kind("ogg", "libopus", "audio/ogg"),
    "aac": _Kind("adts", "aac", "audio/aac"),
    "flac": _Kind("flac", "flac", "audio/flac"),
    "wav": _Kind("wav", "pcm_s16le", "audio/wav"),
    "pcm": _Kind("s16le", "pcm_s16le", "audio/pcm"),
}


def encode(pcm: bytes, wanted: Format, speed: float = 1) -> bytes:
    """Takes 16-bit mono at `RATE`. The speed may be 0.25 to 4, and keeps the pitch."""
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    file = io.BytesIO()
    with av.open(file, "w", KINDS[wanted].container) as output:
        stream = output.add_stream(KINDS[wanted].codec, RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        for part in [frame] if speed == 1 else _at_speed(frame, speed):
            output.mux(stream.encode(part))
        output.mux(stream.encode(None))
    return file.getvalue()


def _at_speed(frame: av.AudioFrame, speed: float) -> list[av.AudioFrame]:
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE, format="s16", layout="mono")
    # One filter covers 0.5 to 2 without dropping samples.
    halves = [graph.add("atempo", str(speed**0.5)) for _ in range(2)]
    graph.link_nodes(source, *halves, graph.add("abuffersink")).configure()
    graph.push(frame)
    graph.push(None)
    frames = []
    while True:
        try:
            frames.append(cast("av.AudioFrame", graph.pull()))
        except av.EOFError:
            return frames
