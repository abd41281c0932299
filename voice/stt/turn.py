"""The recognition of one turn: its closed pieces, the speculation on the open one, its interims."""

import asyncio
import math
import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import structlog

from voice.audio import RATE, Samples
from voice.failure import Failure
from voice.stt.cuts import without_its_unsure_end
from voice.stt.recogniser import Clip, Lane, Recogniser, Recognition
from voice.stt.segmenter import Span
from voice.stt.words import Word, fitted
from voice.tasks import cancel

log = structlog.get_logger()


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str
    confidence: float
    """The geometric mean of the tokens' probabilities."""
    pieces: Sequence[Recognition]

    @property
    def words(self) -> list[Word]:
        return [word for piece in self.pieces for word in piece.words]

    def fitted_to(self, speech: Sequence[tuple[float, float]]) -> Self:
        words = iter(fitted(self.words, speech))
        pieces = [replace(p, words=list(islice(words, len(p.words)))) for p in self.pieces]
        return replace(self, pieces=pieces)


def join(pieces: Sequence[Recognition], language: str) -> Transcript:
    spoken = [piece for piece in pieces if piece.text]
    tokens = sum(piece.tokens for piece in spoken)
    return Transcript(
        text="".join(piece.text for piece in spoken).strip(),
        language=spoken[0].language if spoken else language,
        confidence=math.exp(sum(p.log_probability for p in spoken) / tokens) if tokens else 0,
        pieces=spoken,
    )


class TurnRecognition:
    def __init__(self, recogniser: Recogniser, language: str, lane: Lane) -> None:
        self.id = f"seg-{uuid.uuid4()}"
        self._recogniser = recogniser
        self._language = language
        self._lane = lane
        self._pieces: list[asyncio.Future[Recognition]] = []
        self._speculation: tuple[Span, asyncio.Task[Recognition]] | None = None
        self._interim: asyncio.Task[None] | None = None
        self.shown = ""

    @property
    def awaits_interim(self) -> bool:
        return self._interim is not None and not self._interim.done()

    async def speculate(self, span: Span, samples: Samples) -> None:
        """Starts to recognise the open piece, in the hope that the speaker has finished."""
        if self._speculation is None or self._speculation[0] != span:
            await self.drop_speculation()
            recognition = self._recognise_piece(list(self._pieces), span, samples)
            self._speculation = span, asyncio.create_task(recognition)

    async def drop_speculation(self) -> None:
        if self._speculation:
            (_, task), self._speculation = self._speculation, None
            await cancel(task)

    async def close_piece(self, span: Span, samples: Samples) -> None:
        await self.speculate(span, samples)
        assert self._speculation is not None
        self._pieces.append(self._speculation[1])
        self._speculation = None

    async def close_most_of(self, span: Span, samples: Samples) -> int:
        """Closes a piece that ends in mid-speech. Returns where the next has to begin."""
        await self.drop_speculation()
        heard = await self._recognise_after(self._pieces, samples, self._lane, wants_words=True)
        kept, cut = without_its_unsure_end(samples, heard)
        self._pieces.append(asyncio.Future())
        self._pieces[-1].set_result(kept.later(span.start / RATE))
        return span.start + cut

    async def transcript(self) -> Transcript:
        """The closed pieces and the speculation, once they are recognised."""
        await self._drop_interim()
        tasks = self._pieces + ([self._speculation[1]] if self._speculation else [])
        return join([await task for task in tasks], self._language)

    def start_interim(self, samples: Samples, show: Callable[[str], Awaitable[None]]) -> None:
        self._interim = asyncio.create_task(self._show_interim(list(self._pieces), samples, show))

    async def close(self) -> None:
        await self._drop_interim()
        await self.drop_speculation()
        await cancel(*self._pieces)

    async def _drop_interim(self) -> None:
        if self._interim:
            await cancel(self._interim)

    async def _show_interim(
        self,
        earlier: list[asyncio.Future[Recognition]],
        samples: Samples,
        show: Callable[[str], Awaitable[None]],
    ) -> None:
        lane = Lane.INTERIM if self.shown else Lane.FIRST_INTERIM
        try:
            latest = await self._recognise_after(earlier, samples, lane)
        except Failure as failure:
            # Interims thin out under load. A lasting fault reaches the user with the final.
            log.info("interim.skipped", cause=failure.message)
            return
        text = join([*(task.result() for task in earlier), latest], self._language).text
        if latest.text and text != self.shown:
            self.shown = text
            await show(text)

    async def _recognise_piece(
        self, earlier: list[asyncio.Future[Recognition]], span: Span, samples: Samples
    ) -> Recognition:
        piece = await self._recognise_after(earlier, samples, self._lane)
        return piece.later(span.start / RATE)

    async def _recognise_after(
        self,
        earlier: list[asyncio.Future[Recognition]],
        samples: Samples,
        lane: Lane,
        *,
        wants_words: bool = False,
    ) -> Recognition:
        """Waits for the earlier pieces, which settle an `auto` language.

        Their text is not passed on as a prompt: that makes Whisper skip whole clauses.
        """
        before = join([await asyncio.shield(task) for task in earlier], self._language)
        clip = Clip(samples, before.language, wants_words=wants_words)
        return await self._recogniser.recognise(clip, lane)
