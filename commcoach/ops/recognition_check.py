"""Takes a clip the way that an upload goes: from an MP3 file to its words."""

import io
from contextlib import AsyncExitStack

from rapidfuzz import fuzz, utils

from commcoach.ops.findings import Finding, Verdict
from voice import encoding
from voice.failure import Failure
from voice.jobs.bus import Bus
from voice.recordings import decode_recording
from voice.stt.recogniser import Clip, Lane, WorkerRecogniser
from voice.stt.whole import transcribe
from voice.tts.config import TtsConfig
from voice.tts.setup import local_backend
from voice.tts.synthesiser import Audio, Utterance

SENTENCE = "Could you send me the report before Friday?"
_LEAST_LIKENESS = 70
"""In percent. The smallest models mishear a word or two."""
_SILENCE = bytes(2 * encoding.RATE)
_SUBJECT = "Recognition"


async def check_recognition(bus: Bus, stack: AsyncExitStack, *, has_piper: bool) -> Finding:
    """Piper speaks the clip, because another voice may cost money or take minutes."""
    recogniser = WorkerRecogniser(bus)
    try:
        file = encoding.encode(await _spoken(bus, stack) if has_piper else _SILENCE, "mp3")
        recording = decode_recording(io.BytesIO(file), max_seconds=60)
        heard = (await transcribe(recogniser, recording, "en")).text
        if not has_piper:  # Voice detection has kept the silence from the model.
            await recogniser.recognise(Clip(recording, "en"), Lane.UPLOAD)
            text = "A silent clip passed. Checking its words takes Piper's English voice."
            return Finding(Verdict.NOTE, _SUBJECT, text)
    except Failure as failure:
        return _failed(failure.message)
    except Exception as error:  # A library that does not fit can raise anything.
        return _failed(f"A clip caused {type(error).__name__}: {error}.")
    if fuzz.ratio(heard, SENTENCE, processor=utils.default_process) < _LEAST_LIKENESS:
        return _failed(f'It heard "{heard}" for "{SENTENCE}".')
    return Finding(Verdict.OK, _SUBJECT, f'It decoded an MP3 and heard "{heard}"')


async def _spoken(bus: Bus, stack: AsyncExitStack) -> bytes:
    config = TtsConfig().model_copy(update={"tts_sample_rate": encoding.RATE})
    speech = local_backend("piper", config, bus, stack).speak(Utterance(SENTENCE, "en"))
    return b"".join([event.pcm async for event in speech if isinstance(event, Audio)])


def _failed(problem: str) -> Finding:
    return Finding(
        Verdict.FAIL, _SUBJECT, f"{problem} Check STT_MODEL, or install CommCoach again."
    )
