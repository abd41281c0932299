"""Talking over the coach, and the coach talking over the user, in Chromium."""

import asyncio

import jiwer
import numpy as np
import pytest
from playwright.async_api import expect

from tests.support.client import of_type
from tests.support.models import english, speech
from voice.audio import RATE

STORY = [
    "Let me tell you a long story about speaking in front of people. ",
    "It begins in a small town by the sea. ",
    "Nobody there had ever given a talk. ",
    "That is where it ends.",
]
ANSWER = [
    ("I started my career in a small company.", 1),
    ("We built software for doctors and hospitals.", 2),
    ("After three years I became the leader of my team.", 4),
    ("The hardest part was learning to listen.", 1.5),
    ("One of my colleagues wanted to leave us.", 3),
    ("I asked her what she really needed.", 1),
    ("She wanted more time with her family.", 3.5),
    ("We found a way to share her work.", 2),
    ("She is still with the company today.", 4),
    ("That taught me to ask before I decide.", 2.5),
    ("I would like to bring that to your team.", 0),
]


async def tell_a_story(site, visitor):
    speech("Piper is loaded now, and not while the story runs out.")
    site.coach.script = STORY
    await visitor.start_talking()
    await visitor.type("Tell me a story")
    await visitor.reaches("botSpeaking")
    site.coach.script = ["Of course."]


async def test_a_minute_with_thinking_pauses_loses_no_word_although_the_coach_cuts_in(
    site, visitor
):
    site.coach.script = STORY
    samples = np.concatenate([np.pad(speech(s), (0, int(pause * RATE))) for s, pause in ANSWER])
    await visitor.start_talking()
    await visitor.play(samples)
    await expect(visitor.said.last).to_contain_text("your team")
    said = english(" ".join(sentence for sentence, _ in ANSWER))
    errors = jiwer.process_words(said, " ".join(await visitor.words()))
    assert (errors.deletions, errors.insertions, errors.substitutions <= 2) == (0, 0, True)
    await expect(visitor.answers.first).to_have_text(f"{STORY[0].strip()}Interrupted")


@pytest.mark.parametrize("echo", ["null", "{ gain: 0.2, delay: 0.2 }"], ids=["quiet", "echo"])
async def test_no_wait_stops_the_coach_and_only_what_was_heard_is_kept(site, visitor, echo):
    await visitor.page.evaluate(f"window.echo = {echo}")
    await tell_a_story(site, visitor)
    await visitor.until("playedSeconds > 4")
    await visitor.say("No, wait.")
    await expect(visitor.answers.last).to_have_text("Of course.")
    assert await visitor.words() == ["tell me a story", "no wait"]
    heard = site.coach.requests[-1]["messages"][2]["content"]
    assert heard in ("".join(STORY[:count]).strip() for count in (2, 3))
    await expect(visitor.answers.first).to_have_text(f"{heard}Interrupted")


async def test_real_backchannels_and_a_cough_leave_no_turn_and_the_coach_goes_on(
    site, visitor, corpus, spontaneous
):
    sounds = [r.samples for r in spontaneous if r.seconds < 1][1::5]
    sounds += [r.samples[: 3 * RATE] for r in corpus if r.path.stem == "cough"]
    await tell_a_story(site, visitor)
    for sound in sounds:
        await asyncio.sleep(1.2)
        await visitor.play(sound)
        await visitor.reaches("botSpeaking")
    await visitor.reaches("listening")
    assert await visitor.page.evaluate("contexts[0].pausedAt.length") > 0
    await expect(visitor.answers).to_have_text(["".join(STORY)])
    assert await visitor.words() == ["tell me a story"]
    lengths = [length for _, length in await visitor.page.evaluate("scheduled")]
    assert await visitor.page.evaluate("playedSeconds") > 0.9 * sum(lengths)


@pytest.mark.parametrize("how", ["muted", "turned off"])
async def test_muted_or_turned_off_nothing_is_sent_and_the_page_says_so(site, visitor, how):
    if how == "turned off":
        await visitor.press("Settings")
        await visitor.page.get_by_label("Interrupt by voice").uncheck()
        await visitor.page.reload()
    await tell_a_story(site, visitor)
    if how == "muted":
        await visitor.press("Mute")
    await expect(visitor.status).to_contain_text("Not listening")
    count = len(of_type(visitor.sent, "audio"))
    await visitor.say("This is private.")
    assert len(of_type(visitor.sent, "audio")) == count
    if how == "muted":
        await visitor.press("Mute")
    await visitor.reaches("listening")
    await visitor.say("This is for the coach.")
    await expect(visitor.answers).to_have_text(["".join(STORY), "Of course."])
    assert await visitor.words() == ["tell me a story", "this is for the coach"]


@pytest.mark.parametrize("how", ["tap", "type"])
async def test_an_answer_that_was_sent_whole_stops_and_can_be_played_again(site, visitor, how):
    await tell_a_story(site, visitor)
    await expect(visitor.page.get_by_role("button", name="Play again")).to_be_visible()
    for _ in range(3):  # As after a false alarm that is at once followed by another.
        await visitor.page.evaluate("pause.click()")
        await visitor.until("contexts[0].state === 'suspended'")
        await visitor.page.evaluate("pause.click(); pause.click()")
        await asyncio.sleep(0.1)
        await visitor.press("Resume")
    await visitor.until(f"playedSeconds > {await visitor.page.evaluate('playedSeconds')}")
    if how == "tap":
        await visitor.press("Interrupt")
    await visitor.type("Shorter, please")
    await expect(visitor.answers.last).to_have_text("Of course.")
    await visitor.reaches("listening")
    heard = site.coach.requests[-1]["messages"][2]["content"]
    assert heard in ("".join(STORY[:count]).strip() for count in (1, 2))
    played = await visitor.page.evaluate("playedSeconds")
    await visitor.answers.first.get_by_role("button", name="Play again").click()
    await visitor.until(f"playedSeconds > {played + 2}")


@pytest.mark.parametrize("how", ["tap", "key"])
async def test_the_coach_is_silent_until_the_user_says_they_are_done(site, visitor, how):
    await visitor.page.get_by_label("I'll say when I'm done").check()
    await visitor.start_talking()
    await visitor.say("We sell maps to small shops.")
    await expect(visitor.said).to_have_count(1)
    await asyncio.sleep(3.5)
    await visitor.say("We need your money to grow.")
    assert site.coach.requests == []
    if how == "tap":
        await visitor.press("I'm done")
    else:
        await visitor.page.locator("#coach").press("Space")
    await visitor.until("playedSeconds > 0.3")
    assert await visitor.words() == ["we sell maps to small shops we need your money to grow"]
    assert len(site.coach.requests) == 1
