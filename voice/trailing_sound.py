"""Sound beyond the length that a file's header states. FFmpeg would drop it without a word."""

import re
from typing import IO

from voice.failure import Failure

_OPENING = re.compile(
    rb"(RIFF|RF64)....WAVE|riff\.\x91|FORM....AIF|caff\0\x01|\0\0\0.ftyp(M4A|mp4|iso|qt|3g)",
    re.DOTALL,
)
_CHUNK_OR_TAG = re.compile(rb"\0?([ -~]{4}...\0|ID3|TAG|APETAGEX|LYRICSBEGIN)", re.DOTALL)
_LONGEST_JUNK, _LONGEST_TRAILER = 1024, 16 * 2**20


def refuse_trailing_sound(file: IO[bytes], end_of_sound: int, *, is_plain_wav: bool) -> None:
    file.seek(end_of_sound)
    rest = file.read(_LONGEST_TRAILER)
    if _OPENING.search(rest):
        raise Failure(
            "unsupported_format",
            "The file is several files in a row, which its format does not allow. "
            "Send them one by one, or join them with an audio editor.",
        )
    if is_plain_wav and len(rest.strip(b"\0")) > _LONGEST_JUNK and not _CHUNK_OR_TAG.match(rest):
        raise Failure(
            "unsupported_format",
            "The WAV file is longer than its header says, as when a recorder is cut off. "
            "`ffmpeg -ignore_length 1 -i old.wav new.wav` repairs it.",
        )
