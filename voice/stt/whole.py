"""A whole recording, through the same steps as live speech."""

from collections.abc import Callable

from voice.audio import Samples, samples_in
from voice.stt.activity import Detector, SpeechDetector
from voice.stt.recogniser import Lane, Recogniser
from voice.stt.segmenter import Rules
from voice.stt.transcriber import Final, Transcriber
from voice.stt.turn import Transcript

# Nobody waits for the last piece alone, so long pieces are cheaper and give more context.
_RULES = Rules(silence=2, extra_if_unfinished=0, cuts=((12, 0.4), (20, 0.16)), longest_piece=26)
_STEP = samples_in(10)


class _Collector:
    def __init__(self) -> None:
        self.transcripts: list[Transcript] = []

    async def turn_opened(self) -> None: ...

    async def interim(self, segment_id: str, text: str) -> None: ...

    async def turn_ended(self, final: Final) -> None:
        if final.transcript.text:
            self.transcripts.append(final.transcript)


async def transcribe(
    recogniser: Recogniser,
    recording: Samples,
    language: str,
    new_detector: Callable[[], Detector] = SpeechDetector,
) -> Transcript:
    collector = _Collector()
    transcriber = Transcriber(recogniser, collector, language, _RULES, Lane.UPLOAD, new_detector)
    try:
        for start in range(0, len(recording), _STEP):
            await transcriber.feed(recording[start : start + _STEP])
        await transcriber.commit()
    finally:
        await transcriber.close()
    turns = collector.transcripts
    if not turns:
        return Transcript("", language, 0)
    return Transcript(
        text=" ".join(turn.text for turn in turns),
        language=turns[0].language,
        confidence=sum(turn.confidence for turn in turns) / len(turns),
    )
