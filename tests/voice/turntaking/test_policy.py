"""When to answer, yield and resume, on a clock that the test moves."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voice.punctuation import ends_a_sentence
from voice.turntaking.floor import Floor
from voice.turntaking.overlaps import Overlap, should_resume
from voice.turntaking.patience import Answer, patience_after

DONE = "That was our plan."


class Room:
    """Feeds a floor as a live stream does. The clock starts elsewhere than the audio."""

    def __init__(self):
        self.floor = Floor()
        self.now, self.position, self.voiced_to = 1000.0, 0.0, 0.0

    @property
    def is_held(self):
        return self.floor.held_until > self.now

    def hear(self, seconds, *, voice=False, takes=None):
        self.now += seconds if takes is None else takes
        self.position += seconds
        if voice:
            self.voiced_to = self.position
        self.floor.heard(self.now, self.position, self.voiced_to)

    def say(self, text, seconds=2.0, **options):
        """Up to its final, 0.6 s after the end."""
        speech = [(self.position, self.position + seconds)]
        self.hear(0.1, voice=True)
        if text:
            self.floor.showed_words()
        self.hear(seconds - 0.1, voice=True)
        self.hear(0.6)
        if text:
            self.floor.said(self.now, text, "en", speech, **options)
        else:
            self.floor.said_nothing(self.now, speech)
        self.floor.recognised_to(self.position)

    def wait(self):
        """The silence after which the coach speaks."""
        while self.is_held:
            self.hear(0.01)
        return self.position - self.voiced_to


@pytest.mark.parametrize(
    ("answer", "least", "most"),
    [
        (Answer("I have an interview tomorrow.", "en", 2), 0.6, 0.85),
        (Answer("Was meinen Sie?", "de", 1), 0.6, 0.85),
        (Answer("我明天有面试", "zh", 2), 0.6, 0.85),
        (Answer(DONE, "en", 20), 1.2, 1.45),
        (Answer(DONE, "en", 3, longest_pause=0.7), 1.2, 1.45),
        (Answer("Well, I like the team.", "en", 2), 1.2, 1.45),
        (Answer(DONE, "en", 20, was_cut_into=True), 3, 3),
        (Answer("I applied because.", "en", 2), 3, 3),
        (Answer("What I am having is", "en", 2), 3, 3),
        (Answer("Hmm, gute Frage.", "de", 1), 3, 3),
        (Answer("Okay.", "en", 0.5), 3, 3),
        (Answer.from_a_browser("i have an interview tomorrow", "en"), 0.6, 0.85),
        (Answer.from_a_browser("ich habe mich beworben weil", "de"), 3, 3),
    ],
)
def test_patience_follows_the_words_the_length_and_earlier_pauses(answer, least, most):
    assert least <= patience_after(answer) <= most


def test_an_answer_grows_over_its_pauses_and_the_next_starts_afresh():
    room = Room()
    room.say("We grew, and", 1)
    room.hear(1.4)
    assert room.is_held
    room.say(DONE, 1)
    assert room.wait() == pytest.approx(1.38, abs=0.02)
    room.hear(5)
    room.say(DONE, 1)
    assert room.wait() < 0.85


def test_someone_who_was_cut_into_gets_all_the_patience():
    room = Room()
    room.say(DONE)
    room.wait()
    room.hear(1)
    room.say(DONE, was_cut_into=True)
    assert room.wait() == pytest.approx(3, abs=0.02)


def test_a_hesitation_extends_the_wait_but_noise_cannot_for_ever():
    room = Room()
    room.say(DONE, 10)
    ended = room.voiced_to
    room.say("", 0.5)
    room.hear(2)
    assert room.is_held
    while room.is_held:
        room.say("", 0.5)
    assert room.position - ended < 9.5


def test_without_audio_the_clock_counts_and_the_wait_does_not_come_back():
    room = Room()
    room.say("Because")
    room.now += 2.3
    assert room.is_held
    room.now += 0.2
    assert not room.is_held
    room.hear(0.1)
    assert not room.is_held


def test_silence_that_comes_in_a_burst_is_not_waited_for_again():
    room = Room()
    room.say("Because")
    room.hear(2.5, takes=0)
    assert not room.is_held


def test_a_voice_holds_the_floor_before_any_recogniser_has_seen_it():
    room = Room()
    room.hear(0.1, voice=True)
    for _ in range(18):
        room.hear(0.1, voice=True)
    assert room.is_held
    room.hear(0.3, voice=True)
    assert not room.is_held  # It shows no words.
    room.hear(1)
    room.hear(0.1, voice=True)
    assert room.is_held


def test_saying_that_one_is_done_ends_the_wait():
    room = Room()
    room.say("Because")
    room.floor.give_up()
    assert not room.is_held


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([DONE, "And then,", "Okay.", ""]),
            st.floats(0.2, 20),
            st.floats(0, 5),
            st.sampled_from(["live", "burst", "cut", "tap"]),
        ),
        min_size=1,
    )
)
def test_for_any_timing_words_hold_the_floor_and_silence_frees_it(steps):
    room = Room()
    for text, seconds, pause, how in steps:
        speech = [(room.position, room.position + seconds)]
        room.hear(0.1, voice=True)
        assert room.is_held
        if text:
            room.floor.showed_words()
        room.hear(seconds - 0.1, voice=True, takes=0 if how == "burst" else None)
        room.now += 10 * (how == "cut")
        room.hear(0.6)
        if text:
            assert room.floor.held_until == math.inf
            room.floor.said(room.now, text, "en", speech)
        else:
            room.floor.said_nothing(room.now, speech)
        room.floor.recognised_to(room.position)
        assert room.is_held or not text
        assert room.floor.held_until <= room.now + 2.41
        if how == "tap":
            room.floor.give_up()
            assert not room.is_held
        room.hear(pause, takes=0 if how == "burst" else None)
    assert room.wait() < 6


REPLY = "Tell me about a time when you had to wait. What did you do?"


@pytest.mark.parametrize(
    ("text", "language", "confidence", "seconds", "is_a_turn"),
    [
        ("Mm-hmm.", "en", 0.9, 0.5, False),
        ("Uh-huh, okay.", "en", 0.9, 1.7, False),
        ("Ja, genau.", "de", 0.9, 0.8, False),
        ("Mhm.", "fi", 0.9, 0.4, False),
        ("about a time when", "en", 0.9, 0.8, False),
        ("What did you", "en", 0.9, 0.5, False),
        ("Wait.", "en", 0.9, 0.3, False),
        ("Meet.", "en", 0.6, 0.4, False),
        ("Bye.", "en", 0.3, 0.3, False),
        ("No, wait.", "en", 0.3, 0.7, True),
        ("Nein.", "de", 0.3, 0.3, True),
        ("Okay, but why?", "en", 0.8, 1, True),
        ("Twenty.", "en", 0.8, 0.4, True),
        ("A time when I had to wait was last May.", "en", 0.8, 2.5, True),
    ],
)
def test_only_the_users_own_words_take_the_floor(text, language, confidence, seconds, is_a_turn):
    overlap = Overlap(REPLY, played=4, left=math.inf)
    assert overlap.is_a_turn(text, language, confidence, seconds) == is_a_turn


@pytest.mark.parametrize("text", ["Yes.", "Tea.", "No."])
def test_a_word_at_the_end_of_a_question_is_its_answer(text):
    overlap = Overlap("Would you like tea, yes or no?", played=1, left=0.2, has_echo=False)
    assert overlap.is_a_turn(text, "en", 0.8, 0.4)


@pytest.mark.parametrize(
    ("said", "text", "language", "has_echo"),
    [
        ("I think that is a fine start.", "What?", "en", True),
        ("Das ist ein guter Anfang.", "Was?", "de", True),
        ("You should stop doing that.", "Stop.", "en", False),
        ("Tell me about your last job.", "About my last job?", "en", False),
    ],
)
def test_words_like_the_coachs_can_still_be_the_users(said, text, language, has_echo):
    assert Overlap(said, 4, math.inf, has_echo).is_a_turn(text, language, 0.9, 1)


def test_the_coach_goes_on_after_noise_but_never_over_words():
    assert not should_resume(0.5, has_sound=False, has_words=False)
    assert should_resume(1.2, has_sound=False, has_words=False)
    assert not should_resume(3, has_sound=True, has_words=False)
    assert should_resume(6, has_sound=True, has_words=False)
    assert not should_resume(600, has_sound=True, has_words=True)


@pytest.mark.parametrize("text", ["So.", "Wirklich?“ ", "好。", "ठीक है।", '(Go!)"'])
def test_a_sentence_ends_in_any_script(text):
    assert ends_a_sentence(text)
    assert not ends_a_sentence(f"{text} and,")
