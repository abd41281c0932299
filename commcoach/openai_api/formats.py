"""A transcription in the formats of OpenAI's API."""

import html
from collections.abc import Iterator, Sequence
from typing import Literal

import pysubs2
from faster_whisper.transcribe import get_compression_ratio
from pydantic import BaseModel

from voice.languages import AUTO, english_name
from voice.punctuation import ends_a_sentence
from voice.stt.recogniser import Recognition
from voice.stt.turn import Transcript
from voice.stt.words import TimedWord, Word

Format = Literal["json", "text", "verbose_json", "srt", "vtt"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "verbose_json": "application/json",
    "text": "text/plain; charset=utf-8",
    "srt": "text/plain; charset=utf-8",
    "vtt": "text/vtt; charset=utf-8",
}
TIMED: tuple[Format, ...] = ("verbose_json", "srt", "vtt")

# A segment is one subtitle: two lines of 42 characters, shown for at most 7 s.
_LONGEST_TEXT, _LONGEST_SECONDS, _LONGEST_GAP = 84, 7, 1
_SHORTEST_SECONDS = 0.1


class Plain(BaseModel):
    text: str


class Segment(BaseModel):
    """Its probabilities are those of the piece of audio that it was recognised in."""

    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: list[int] = []
    temperature: float = 0
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float


class Verbose(Plain):
    task: Literal["transcribe"] = "transcribe"
    language: str
    duration: float
    segments: list[Segment]
    words: list[TimedWord] | None = None


def render(transcript: Transcript, seconds: float, wanted: Format, *, with_words: bool) -> str:
    if wanted == "json":
        return Plain(text=transcript.text).model_dump_json()
    if wanted == "text":
        return f"{transcript.text}\n"
    segments = _segments(transcript.pieces)
    if wanted != "verbose_json":
        return _subtitles(segments, wanted)
    return Verbose(
        text=transcript.text,
        language="" if transcript.language == AUTO else english_name(transcript.language).lower(),
        duration=round(seconds, 2),
        segments=segments,
        words=[TimedWord.of(word) for word in transcript.words] if with_words else None,
    ).model_dump_json(exclude_none=True)


def _segments(pieces: Sequence[Recognition]) -> list[Segment]:
    lines = [(piece, words) for piece in pieces for words in _lines(piece.words)]
    return [
        Segment(
            id=number,
            seek=round(100 * piece.words[0].start),
            start=round(words[0].start, 2),
            end=round(max(words[-1].end, words[0].start + _SHORTEST_SECONDS), 2),
            text=_text(words),
            avg_logprob=piece.log_probability / piece.tokens,
            compression_ratio=get_compression_ratio(piece.text),
            no_speech_prob=piece.no_speech_probability,
        )
        for number, (piece, words) in enumerate(lines)
    ]


def _lines(words: Sequence[Word]) -> Iterator[list[Word]]:
    line: list[Word] = []
    for word in words:
        if line and (
            (ends_a_sentence(line[-1].text) and len(line) > 2)
            or word.start - line[-1].end > _LONGEST_GAP
            or word.end - line[0].start > _LONGEST_SECONDS
            or len(_text([*line, word]).strip()) > _LONGEST_TEXT
        ):
            yield line
            line = []
        line.append(word)
    if line:
        yield line


def _text(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words)


def _subtitles(segments: Sequence[Segment], wanted: Format) -> str:
    file = pysubs2.SSAFile()
    for segment in segments:
        text = " ".join(segment.text.split())
        event = pysubs2.SSAEvent(round(1000 * segment.start), round(1000 * segment.end))
        event.plaintext = html.escape(text, quote=False) if wanted == "vtt" else text
        file.append(event)
    return file.to_string(wanted)
