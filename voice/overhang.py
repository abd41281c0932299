"""Sound beyond the length that a file's header states. FFmpeg would drop it without a word."""

import re
from typing import IO

from voice.failure import Failure

_TAGS = re.compile(rb"\0?(LIST|id3 |ID3|TAG|APETAGEX|LYRICSBEGIN)")
_OPENING = re.compile(rb"RIFF....WAVE|riff\.\x91|FORM....AIF|caff\0\x01|\0\0\0.ftyp", re.DOTALL)
_SLACK = 1024
"""Bytes. Some programs count their own header wrongly."""
_LONGEST_TRAILER = 16 * 2**20


def is_unfinished_wav(file: IO[bytes]) -> bool:
    """A recorder that is killed leaves the length that it last wrote down."""
    header = file.read(8)
    if not header.startswith(b"RIFF"):
        return False
    file.seek(8 + int.from_bytes(header[4:], "little"))
    rest = file.read(_SLACK)
    return len(rest) == _SLACK and not _TAGS.match(rest) and not _OPENING.search(rest)


def refuse_a_second_file(file: IO[bytes], end_of_sound: int) -> None:
    file.seek(end_of_sound)
    if _OPENING.search(file.read(_LONGEST_TRAILER)):
        raise Failure(
            "unsupported_format",
            "The file is several files in a row, which its format does not allow. "
            "Send them one by one, or join them with an audio editor.",
        )
