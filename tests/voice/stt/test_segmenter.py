import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from voice.stt.activity import FRAME
from voice.stt.segmenter import Quiet, Rules, Segmenter

RUNS = st.lists(st.tuples(st.sampled_from([0, 0.3, 0.4, 1]), st.integers(1, 70)), max_size=6)


def frames_of(runs):
    return [probability for probability, frames in runs for _ in range(frames)]


@pytest.mark.parametrize(
    ("probability", "frames_after", "first_frame"), [(0.1, 30, 115), (0.3, 30, 84), (0.3, 60, 145)]
)
def test_the_lead_in_counts_from_a_recent_suspicion(probability, frames_after, first_frame):
    segmenter = Segmenter(Rules())
    for frame in [0] * 100 + [probability] + [0] * frames_after + [1, 1]:
        segmenter.push(frame)
    assert segmenter.open_piece.start == first_frame * FRAME


@given(RUNS)
def test_audio_is_never_needed_again_and_kept_two_seconds_at_most_between_turns(runs):
    segmenter, needed_from = Segmenter(Rules()), 0
    for probability in frames_of(runs):
        segmenter.push(probability)
        assert needed_from <= (needed_from := segmenter.needed_from)
        assert segmenter.is_open or segmenter.position - needed_from <= 64 * FRAME


def pieces_in(frames, first=0):
    segmenter = Segmenter(Rules())
    events = (event for frame in frames[first:] + [0] * 20 for event in segmenter.push(frame))
    pieces = [segmenter.end().last_piece for event in events if event == Quiet()]
    return [(first + start // FRAME, first + end // FRAME) for start, end in pieces]


@given(RUNS)
@example([(0, 10), (0.3, 8), (0, 35), (1, 10)])
def test_starting_afresh_after_a_turn_gives_the_same_pieces(runs):
    frames = frames_of([(1, 30), *runs])
    (_, settled), *later = pieces_in(frames)
    assert pieces_in(frames, settled) == later
