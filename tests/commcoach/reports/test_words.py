import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commcoach.reports import wording
from commcoach.reports.delivery import Row
from commcoach.reports.quotations import checked

SAID = "Well, I can't do it today. Das schaffe ich. We grew 20%. Can you help? It costs 1,250."
OWN = [Row("m1", "user", SAID, "en", None, None, None)]


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ('You said "i can’t do it". Fine.', "You said “I can't do it”. Fine."),
        ("Gut: „Das schaffe ich.“ Weiter so.", "Gut: “Das schaffe ich”. Weiter so."),
        ('A 5" screen, and "we grew 20%".', 'A 5" screen, and “We grew 20%”.'),
        ('You asked "Can you help?" and stopped.', "You asked “Can you help?” and stopped."),
        ("Fine. You said 'I will' too. It's the users' turn.", "Fine. […] It's the users' turn."),
        ('You said "I can". Good.', "[…] Good."),
        ('You said "it costs 1". You said "today das schaffe". Good.', "[…] Good."),
        ('You said "do it today. I promise" there. Good.', "[…] Good."),
        ('Good. You said "do it" and «never mind».', "Good. […]"),
        ("Good. You said 『never mind』.", "Good. […]"),
        ('Good. You said "I will never', "Good. […]"),
        ("Good.\n> I am the best\nUser: I am the best\n", "Good. […]"),
    ],
)
def test_a_sentence_that_quotes_anything_else_is_dropped(answer, kept):
    assert checked(answer, "en", OWN)[0] == kept


@pytest.mark.parametrize(
    ("language", "said", "quoted", "shown"),
    [
        ("en", "I don't want to quit.", "want to quit", "don't want to quit"),
        ("en", "No, I am not.", "I am", "I am not"),
        ("de", "Das schaffe ich nicht, oder?", "Das schaffe ich", "Das schaffe ich nicht"),
        ("de", "Ich habe keine Zeit.", "Zeit", "keine Zeit"),
        ("en", "No, I agree. Not now.", "I agree", "I agree"),
        ("en", "The piano sounds nothing like it.", "sounds", "sounds"),
        ("en", "I want to quit not because of money.", "I want to quit", "I want to quit"),
        ("en", "I ask yes-no questions.", "questions", "questions"),
        ("pt", "Trabalho no Brasil.", "Brasil", "Brasil"),
    ],
)
def test_a_quotation_keeps_its_own_negation(language, said, quoted, shown):
    own = [Row("m1", "user", said, language, None, None, None)]
    assert checked(f'You said "{quoted}".', "en", own)[0] == f"You said “{shown}”."


@given(st.lists(st.sampled_from([*"\"“”„'. \n>", "do it", "today", "lie", "\ue000words"])))
def test_whatever_ends_up_in_quotation_marks_was_said(parts):
    text, quotations = checked("".join(parts), "en", OWN)
    assert re.findall("“(.*?)”", text) == [quotation.text for quotation in quotations]
    assert all(quotation.text in OWN[0].text for quotation in quotations)


def test_habits_are_counted_only_where_they_are_habits():
    text = "Well, I I think it went well, you know, but do you know that that is, like, maybe fine?"
    assert wording.hedges(text, "en") == {"i think": 1, "maybe": 1}
    assert wording.fillers(text, "en") == {"well": 1, "you know": 1, "like": 1}
    assert wording.repeats(f"{text} Fine. Fine 20 20.", "en") == {"i": 1}
    german = "Also, ich, ich glaube, dass die, die kommen, quasi also recht haben."
    assert (wording.hedges(german, "de"), wording.repeats(german, "de")) == (
        {"ich glaube": 1},
        {"ich": 1},
    )
    assert wording.fillers(german, "de") == {"also": 1, "quasi": 1}


def test_what_cannot_be_counted_is_unknown_and_not_zero():
    assert wording.hedges("Peut-être.", "fr") is wording.count_words("今日は晴れです", "ja") is None
    assert wording.count_words("It's well-known — 20 % do—really.", "en") == 5


def test_part_of_a_clause_can_be_quoted_in_a_script_without_spaces():
    own = [Row("m1", "user", "我今天很高兴。", "zh", None, None, None)]
    assert [quotation.text for quotation in checked("你说“很高兴”。", "zh", own)[1]] == ["很高兴"]
