import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice.stt.activity import FRAME
from voice.stt.segmenter import Rules, Segmenter


@pytest.mark.parametrize(
    ("probability", "frames_after", "first_frame"), [(0.1, 30, 115), (0.3, 30, 84), (0.3, 60, 145)]
)
def test_the_lead_in_counts_from_a_recent_suspicion(probability, frames_after, first_frame):
    segmenter = Segmenter(Rules())
    for frame in [0] * 100 + [probability] + [0] * frames_after + [1, 1]:
        segmenter.push(frame)
    assert segmenter.open_piece.start == first_frame * FRAME


@given(st.lists(st.tuples(st.sampled_from([0, 0.3, 0.4, 1]), st.integers(1, 70)), max_size=20))
def test_audio_is_never_needed_again_and_kept_two_seconds_at_most_between_turns(runs):
    segmenter, needed_from = Segmenter(Rules()), 0
    for probability in (probability for probability, frames in runs for _ in range(frames)):
        segmenter.push(probability)
        assert needed_from <= (needed_from := segmenter.needed_from)
        assert segmenter.is_open or segmenter.position - needed_from <= 64 * FRAME
