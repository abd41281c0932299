"""Turns a stream of audio into interims and finals."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from voice.audio import samples_in
from voice.stt.activity import FRAME
from voice.stt.audio_buffer import AudioBuffer
from voice.stt.frames import Measured
from voice.stt.prosody import Levels, Prosody
from voice.stt.recogniser import Lane, Recogniser
from voice.stt.segmenter import (
    Cut,
    Ended,
    Event,
    NearlyQuiet,
    Opened,
    Overlong,
    Quiet,
    Rules,
    Segmenter,
    Span,
)
from voice.stt.turn import Transcript, TurnRecognition
from voice.turntaking.endings import is_complete, is_unfinished

FIRST_INTERIM_AFTER = 2 * FRAME
INTERIM_EVERY = samples_in(0.15)
INTERIM_SLOWING = 12
"""An interim costs more the longer its piece is, so the gap grows by that fraction of the piece."""
BUSY_DELAY = samples_in(1.5)
"""What a busy server adds to that gap."""


@dataclass(frozen=True)
class EndedTurn:
    """A turn's end. Its text is empty if it held no words."""

    segment_id: str
    transcript: Transcript
    speech: list[Span]
    """As the detector heard it."""
    prosody: Prosody
    end: int
    """Audio before this position has been dealt with."""

    @property
    def seconds(self) -> float:
        return Span(self.speech[0].start, self.speech[-1].end).seconds


class TurnListener(Protocol):
    async def turn_opened(self) -> None: ...

    async def interim(self, segment_id: str, text: str) -> None: ...

    async def turn_ended(self, final: EndedTurn) -> None: ...


class Transcriber:
    """Call `feed` and `commit` from one task. Both return once the turns they end are told."""

    def __init__(
        self,
        recogniser: Recogniser,
        listener: TurnListener,
        language: str,
        rules: Rules,
        lane: Lane = Lane.FINAL,
    ) -> None:
        self._listener = listener
        self._new_turn = partial(TurnRecognition, recogniser, language, lane)
        self._segmenter = Segmenter(rules)
        self._audio = AudioBuffer()
        self._levels = Levels()
        self._turn = self._new_turn()
        self._next_interim_at = 0

    @property
    def is_in_turn(self) -> bool:
        return self._segmenter.is_open

    @property
    def settled_to(self) -> int:
        return self._segmenter.settled_to

    async def feed(self, measured: Measured) -> None:
        self._audio.append(measured.samples)
        for probability, energy in measured.frames:
            self._levels.append(energy)
            for event in self._segmenter.push(probability):
                await self._handle(event)
        if not self._segmenter.is_paused:
            await self._turn.drop_speculation()
        self._audio.forget_before(self._segmenter.needed_from)
        self._levels.forget_before(self.settled_to)

    async def work_ahead(self, *, is_busy: bool = False) -> None:
        """Starts an interim or a speculation. Behind a backlog, either would be wasted."""
        piece = self._segmenter.open_piece
        if piece is None:
            return
        if self._segmenter.is_paused:
            await self._turn.speculate(piece, self._audio.read(piece))
        elif self._wants_interim(piece, is_busy=is_busy):
            gap = INTERIM_EVERY + (piece.end - piece.start) // INTERIM_SLOWING
            self._next_interim_at = piece.end + (gap if self._turn.shown else 0)
            show = partial(self._listener.interim, self._turn.id)
            self._turn.start_interim(self._audio.read(piece), show)

    async def commit(self) -> None:
        """Restart the frames' meter at the same place."""
        ended = self._segmenter.commit(self._audio.end - self._segmenter.position)
        if ended:
            await self._end_turn(ended)
        self._levels = Levels(self._segmenter.position)

    async def close(self) -> None:
        await self._turn.close()

    def _wants_interim(self, piece: Span, *, is_busy: bool) -> bool:
        # One that starts as the speaker falls silent would only be in the final's way.
        in_the_way = self._segmenter.silence and self._turn.shown
        due = self._next_interim_at + (BUSY_DELAY if is_busy and self._turn.shown else 0)
        return not (self._turn.awaits_interim or in_the_way) and piece.end >= due

    async def _handle(self, event: Event) -> None:
        match event:
            case Opened():
                self._levels.forget_before(self.settled_to)  # One chunk can hold several turns.
                self._next_interim_at = self._segmenter.position + FIRST_INTERIM_AFTER
                await self._listener.turn_opened()
            case Cut(piece):
                await self._turn.close_piece(piece, self._audio.read(piece))
            case Overlong(piece):
                cut = await self._turn.close_most_of(piece, self._audio.read(piece))
                for consequence in self._segmenter.cut(cut):
                    await self._handle(consequence)
            case NearlyQuiet():
                so_far = await self._recognise_up_to(self._segmenter.open_piece)
                if is_complete(so_far.text, so_far.language, so_far.confidence):
                    await self._end_turn(self._segmenter.end())
            case Quiet():
                so_far = await self._recognise_up_to(self._segmenter.open_piece)
                if is_unfinished(so_far.text, so_far.language):
                    await self._listener.interim(self._turn.id, so_far.text)
                else:
                    await self._end_turn(self._segmenter.end())
            case Ended():
                await self._end_turn(event)

    async def _recognise_up_to(self, piece: Span | None) -> Transcript:
        if piece:
            await self._turn.speculate(piece, self._audio.read(piece))
        else:
            await self._turn.drop_speculation()
        return await self._turn.transcript()

    async def _end_turn(self, ended: Ended) -> None:
        transcript = await self._recognise_up_to(ended.last_piece)
        prosody = self._levels.prosody(ended.speech)
        transcript = transcript.fitted_to(prosody.speech)
        final = EndedTurn(self._turn.id, transcript, ended.speech, prosody, self.settled_to)
        self._turn = self._new_turn()
        await self._listener.turn_ended(final)
