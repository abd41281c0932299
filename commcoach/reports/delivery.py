"""How someone spoke, from the stored timing and words. No language model is involved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from pydantic import Field

from commcoach.conversations.answers import answers_in
from commcoach.conversations.models import Role, Session
from commcoach.reports import wording
from commcoach.wire import Wire
from voice.stt.prosody import mean_variation

SHORTEST_PAUSE = 0.3
LONGEST_PAUSE = 10
"""Seconds. A longer silence is a break."""
LONGEST_PAUSE_IN_A_PACE = 2
FEWEST_WORDS_FOR_A_PACE = 3

type Speech = list[tuple[float, float]]


class Row(NamedTuple):
    """A message, with its delivery if it was spoken."""

    id: str
    role: str
    text: str
    language: str
    speech: Speech | None
    pause_before: float | None
    loudness_variation: float | None

    @classmethod
    def all_in(cls, session: Session) -> list[Self]:
        delivery = (f"delivery__{name}" for name in cls._fields[4:])
        return [
            cls(*row) for row in session.messages.values_list("key", *cls._fields[1:4], *delivery)
        ]


class Pause(Wire):
    message_id: str
    start: float = Field(description="Seconds after the answer's first word.")
    seconds: float


class Measures(Wire):
    words_per_minute: float | None
    pauses: list[Pause]
    longest_pause: float | None
    words: int | None
    seconds: float = Field(description="Speaking time, with the pauses of up to 2 s.")
    talk_share: float | None = Field(description="The user's share of the words, from 0 to 1.")
    loudness_variation: float | None = Field(description="In dB.")
    repeated_words: dict[str, int]
    hedges: dict[str, int] | None
    fillers: dict[str, int] | None


def spoken(rows: Sequence[Row]) -> Iterator[tuple[Row, Speech, float]]:
    """Each spoken row, with the pause before it.

    A pause can be long enough to end a turn. If the speaker then went on, it was still theirs.
    """
    for before, row in pairwise([None, *rows]):
        if row and row.speech:
            yield row, row.speech, row.pause_before or 0 if before and before.speech else 0


def of_answers(rows: Sequence[Row]) -> dict[str, Measures]:
    """The spoken ones, by the id of their first message."""
    parts = {row.id: (row, speech, pause) for row, speech, pause in spoken(rows)}
    measured = {}
    for run, after in pairwise([*answers_in(rows), []]):
        turns, start = [], 0.0
        for row, speech, pause_before in (parts[row.id] for row in run if row.id in parts):
            start += pause_before
            turns.append(_of_final(row, speech, pause_before, run[0].id, start))
            start += speech[-1][1] - speech[0][0]
        if turns:
            measured[run[0].id] = combined([*run, *after] if after else [], turns)
    return measured


def combined(rows: Sequence[Row], turns: Sequence[Measures]) -> Measures:
    """The talk share is that of the rows."""
    counted = [turn for turn in turns if turn.words is not None]
    words = sum(turn.words or 0 for turn in counted)
    pauses = [pause for turn in turns for pause in turn.pauses]
    variation = mean_variation((turn.loudness_variation, turn.seconds) for turn in turns)
    return Measures(
        words_per_minute=pace(words, sum(turn.seconds for turn in counted)),
        pauses=pauses,
        longest_pause=max((pause.seconds for pause in pauses), default=None),
        words=words if counted else None,
        seconds=round(sum(turn.seconds for turn in turns), 2),
        talk_share=_talk_share(rows),
        loudness_variation=variation and round(variation, 1),
        repeated_words=_added(turn.repeated_words for turn in turns) or {},
        hedges=_added(turn.hedges for turn in turns),
        fillers=_added(turn.fillers for turn in turns),
    )


def _of_final(row: Row, speech: Speech, pause_before: float, answer_id: str, at: float) -> Measures:
    """It begins `at` seconds into its answer."""
    gaps = [(end - speech[0][0], start - end) for (_, end), (start, _) in pairwise(speech)]
    gaps.insert(0, (-pause_before, pause_before))
    seconds = speaking_time(speech, pause_before)
    pauses = [
        Pause(message_id=answer_id, start=round(at + start, 2), seconds=round(gap, 2))
        for start, gap in gaps
        if SHORTEST_PAUSE <= gap <= LONGEST_PAUSE
    ]
    words = wording.count_words(row.text, row.language)
    return Measures(
        words_per_minute=pace(words, seconds),
        pauses=pauses,
        longest_pause=max((pause.seconds for pause in pauses), default=None),
        words=words,
        seconds=seconds,
        talk_share=None,
        loudness_variation=row.loudness_variation and round(row.loudness_variation, 1),
        repeated_words=wording.repeats(row.text, row.language),
        hedges=wording.hedges(row.text, row.language),
        fillers=wording.fillers(row.text, row.language),
    )


def speaking_time(speech: Speech, pause_before: float) -> float:
    gaps = [pause_before, *(start - end for (_, end), (start, _) in pairwise(speech))]
    voiced = sum(end - start for start, end in speech)
    return round(voiced + sum(gap for gap in gaps if gap <= LONGEST_PAUSE_IN_A_PACE), 2)


def pace(words: int | None, seconds: float) -> float | None:
    if words is None or words < FEWEST_WORDS_FOR_A_PACE or seconds <= 0:
        return None
    return round(60 * words / seconds, 1)


def _talk_share(rows: Sequence[Row]) -> float | None:
    words: Counter[str] = Counter()
    for row in rows:
        words[row.role] += wording.count_words(row.text, row.language) or 0
    return round(words[Role.USER] / words.total(), 2) if words.total() else None


def _added(counts: Iterable[dict[str, int] | None]) -> dict[str, int] | None:
    if not (known := [count for count in counts if count is not None]):
        return None
    total: Counter[str] = Counter()
    for count in filter(None, known):
        total.update(count)
    return dict(total.most_common())
