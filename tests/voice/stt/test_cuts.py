"""Cuts, given word times as loose as Whisper's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voice.audio import RATE, samples_in
from voice.stt.cuts import without_its_unsure_end
from voice.stt.recogniser import Recognition
from voice.stt.words import Word


def cut(*words, silent_at=(), seconds=14):
    """The text that is kept, and the second at which the rest begins."""
    samples = np.full(samples_in(seconds), 0.1, np.float32)
    for at in silent_at:
        samples[samples_in(at - 0.04) : samples_in(at + 0.04)] = 0
    heard = Recognition("".join(word[0] for word in words), "en", words=[Word(*w) for w in words])
    kept, position = without_its_unsure_end(samples, heard)
    return kept.text, position / RATE


def about(seconds):
    return pytest.approx(seconds, abs=0.02)


def test_without_punctuation_the_quietest_gap_between_words_wins():
    words = (" a", 6, 7), (" b", 7, 8), (" c", 8, 9), (" d", 9, 10)
    assert cut(*words, silent_at=[7.5, 8.03]) == (" a b", about(8.03))


@pytest.mark.parametrize("ending", ["?", '."', ".»", "\N{FULLWIDTH QUESTION MARK}", "。", "؟", "।"])
def test_a_sentences_end_in_any_script_beats_a_quieter_comma(ending):
    words = (f" a{ending}", 6, 7), (" b,", 7, 8), (" 3.5", 8, 9), (" c", 9, 10)
    assert cut(*words, silent_at=[8, 9])[0] == f" a{ending}"


@pytest.mark.parametrize("end", [3, 7])
def test_speech_that_was_skipped_after_a_sentence_goes_to_the_next_piece(end):
    words = (" a.", end - 1, end), (" b", 12, 13.5)
    assert cut(*words, silent_at=[end + 0.3, 9]) == (" a.", about(end + 0.3))


@pytest.mark.parametrize("end", [5.5, 12.5, 13.3])
def test_a_first_word_that_is_timed_with_the_noise_before_it_is_left_whole_for_the_next(end):
    text, at = cut((" a", 0, end), (" b", end, 14))
    assert text == ""
    assert end - 2.4 < at < end - 1.4


@given(st.floats(2.4, 27), st.lists(st.floats(0, 1), max_size=12))
def test_whatever_the_times_a_cut_moves_on_and_lies_between_the_words(seconds, shares):
    times = sorted(share * seconds for share in shares)
    words = [(" w", start, end) for start, end in zip(times[::2], times[1::2], strict=False)]
    text, at = cut(*words, seconds=seconds)
    count = len(text.split())
    assert 0.1 < at < seconds - 0.4
    assert all(end < at + 0.1 for _, _, end in words[:count])
    assert all(end > at - 0.1 for _, _, end in words[count:])
