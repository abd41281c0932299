"""Coach text, then sentences, then audio. A sentence is spoken while later ones are written."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from commcoach.coach.coach import Prompt
from commcoach.replying.events import AudioChunk, Delta, Error, Event, ModelLoading, VoiceFallback
from commcoach.services import Services
from voice.failure import Failure
from voice.jobs.client import Loading
from voice.tasks import cancel
from voice.tts.cleaning import speakable
from voice.tts.sentences import SentenceSplitter, split_sentences
from voice.tts.synthesiser import Audio, Switched, Synthesiser, Utterance, Voice

type Emit = Callable[[Event], Awaitable[None]]

STALL_SECONDS = 0.3


async def answer(services: Services, prompt: Prompt, voice: Voice | None, emit: Emit) -> None:
    """Without a voice, the answer is text alone."""
    written: asyncio.Queue[str | None] = asyncio.Queue()
    if voice is None:
        await _write(services, prompt, emit, written)
        return
    splitter = SentenceSplitter(prompt.language, first_clause_early=services.coach.writes_slowly)
    sentences = _sentences(written, splitter)
    speaking = asyncio.create_task(
        _speak(services.chain.for_one_reply(), prompt.language, voice, sentences, emit)
    )
    try:
        await _write(services, prompt, emit, written)
        await speaking
    finally:
        await cancel(speaking)


async def recite(services: Services, text: str, language: str, voice: Voice, emit: Emit) -> None:
    async def sentences() -> AsyncGenerator[str]:
        for sentence in split_sentences(text, language):
            yield sentence

    await _speak(services.chain.for_one_reply(), language, voice, sentences(), emit)


async def _write(
    services: Services, prompt: Prompt, emit: Emit, written: asyncio.Queue[str | None]
) -> None:
    has_begun = False
    async with aclosing(services.coach.answer(prompt)) as texts:
        async for raw in texts:
            if isinstance(raw, Loading):
                await emit(ModelLoading(model=raw.model))
                continue
            # PostgreSQL stores neither NUL nor half a surrogate pair.
            text = raw.replace("\0", "").encode(errors="replace").decode()
            if text := text if has_begun else text.lstrip():
                has_begun = True
                await emit(Delta(text=text))
                written.put_nowait(text)
    if not has_begun:
        raise Failure("coach_failed", "The coach's answer was empty.")
    written.put_nowait(None)


async def _speak(
    synthesiser: Synthesiser,
    language: str,
    voice: Voice,
    sentences: AsyncGenerator[str],
    emit: Emit,
) -> None:
    numbers = itertools.count(1)
    previous = unheard = ""
    try:
        async for sentence in sentences:
            unheard += sentence  # With what had no sound, so that the sentences add up to the text.
            if not (text := speakable(sentence)):
                continue
            async with aclosing(
                synthesiser.speak(Utterance(text, language, voice, previous))
            ) as speech:
                async for event in speech:
                    match event:
                        case Audio():
                            fields = event.payload(next(numbers))
                            await emit(AudioChunk(**fields, sentence=unheard or None))
                            unheard = ""
                        case Switched():
                            await emit(VoiceFallback(**vars(event)))
                        case Loading(model):
                            await emit(ModelLoading(model=model))
            previous = text
    except Failure as failure:
        # The reply still completes, as text.
        await emit(Error(code="tts_failed", message=failure.message))


async def _sentences(
    written: asyncio.Queue[str | None], splitter: SentenceSplitter
) -> AsyncGenerator[str]:
    while True:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                text = await written.get()
        except TimeoutError:
            text = ""
        if text is None:
            break
        for sentence in splitter.push(text) if text else splitter.pause():
            yield sentence
    for sentence in splitter.finish():
        yield sentence
