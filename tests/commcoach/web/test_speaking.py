import asyncio
import json

import jiwer
import numpy as np
import pytest
from playwright.async_api import expect

from benchmarks.loopback import until
from tests.support.client import of_type
from tests.support.fakes import Gate
from tests.support.models import encode, english, speech
from voice.audio import RATE

QUESTION = "Tomorrow I have a job interview and I am nervous."
LONG = (
    "I would like to explain why our project needs three more weeks and what we will do with them."
)
LECTURE = ["Let me tell you a long story about speaking. ", "It goes on for quite a while. "]


def playing(tmp_path, samples):
    """Chromium's arguments for its own fake microphone."""
    (tmp_path / "microphone.wav").write_bytes(encode(np.pad(samples, RATE), rate=48_000))
    return [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={tmp_path}/microphone.wav%noloop",
    ]


async def test_speak_see_the_words_and_hear_the_embedded_coach(default_server, browse, tmp_path):
    visitor = await browse(*playing(tmp_path, speech(QUESTION)))
    await visitor.log_in(default_server.server.url, default_server.password)
    await visitor.start_talking()
    await expect(visitor.page.locator("#interim")).to_contain_text("omorrow")
    await expect(visitor.answers).to_contain_text(" ")
    await visitor.until("playedSeconds > 1")
    assert await visitor.words() == [english(QUESTION)]
    await expect(visitor.banner).to_be_hidden()
    assert all(url.startswith(default_server.server.url) for url in visitor.requests)


async def test_a_minute_of_speech_is_one_message_without_cuts_or_repeats(site, browse, tmp_path):
    things = "apples bottles candles doors engines flowers gardens horses islands jackets kitchens"
    things += " letters mountains numbers oranges pictures questions rivers stories tables windows"
    talk = " ".join(f"After that we talked for a while about {thing}." for thing in things.split())
    assert len(speech(talk, length=1.15)) > 60 * RATE
    visitor = await browse(*playing(tmp_path, speech(talk, length=1.15)))
    await visitor.log_in(site.url, site.password)
    await visitor.start_talking()
    await expect(visitor.answers).to_have_count(1, timeout=120_000)
    [heard] = await visitor.words()
    # A word may be misheard, but none may be missing or doubled.
    errors = jiwer.process_words(english(talk), heard)
    assert (errors.deletions, errors.insertions, errors.substitutions <= 3) == (0, 0, True)
    assert len(of_type(visitor.sent, "open")) == 1


@pytest.mark.parametrize("rate", [44_100, 48_000])
async def test_the_devices_own_rate_is_stated_and_speech_keeps_its_length(site, browse, rate):
    visitor = await browse(script=f"window.deviceRate = {rate};")
    await visitor.log_in(site.url, site.password)
    await visitor.start_talking()
    await visitor.say(LONG)
    await expect(visitor.said).to_have_count(1)
    [(spans,)] = site.sql("select speech from conversations_delivery order by id desc limit 1")
    seconds = json.loads(spans)[-1][1] - json.loads(spans)[0][0]
    assert (visitor.sent[0]["sampleRate"], await visitor.words()) == (rate, [english(LONG)])
    assert seconds == pytest.approx(len(speech(LONG)) / RATE, rel=0.05)


async def test_muting_blocks_chunks_and_stopping_lets_the_screen_sleep(visitor):
    await visitor.start_talking()
    assert await visitor.page.evaluate("[wakeLocks, navigator.audioSession.type]") == [
        1,
        "play-and-record",
    ]
    await visitor.press("Mute")
    await until(lambda: visitor.sent[-1]["type"] == "commit")
    count = len(visitor.sent)
    await visitor.say("This is private.")
    assert len(visitor.sent) == count
    await visitor.press("Mute")
    await visitor.say("This is for the coach.")
    await visitor.press("Stop listening")
    await expect(visitor.answers).to_have_count(1)
    assert await visitor.words() == ["this is for the coach"]
    assert await visitor.page.evaluate("[wakeLocks, navigator.audioSession.type]") == [
        0,
        "playback",
    ]
    for tag in "STT-INTERIM", "STT-FINAL", "ms after speech", "STT-CLOSE":
        await expect(visitor.page.locator("#debug-lines")).to_contain_text(tag)


async def test_one_tap_stops_the_coach_and_the_next_first_word_is_heard(site, visitor):
    site.coach.script = [*LECTURE, Gate()]
    await visitor.start_talking()
    await visitor.type("Tell me a story")
    await visitor.press("Interrupt")
    site.coach.script = ["Of course."]
    await visitor.say("Please keep it short.")
    await expect(visitor.answers.last).to_have_text("Of course.")
    assert (await visitor.words())[1:] == ["please keep it short"]
    assert ("interrupted",) in site.sql(
        "select outcome from conversations_reply order by id desc limit 2"
    )


async def test_playback_is_gapless_can_be_paused_and_its_echo_is_no_turn(site, visitor):
    site.coach.script = LECTURE
    await visitor.page.evaluate("window.echo = { gain: 1, delay: 0.1 }")
    await visitor.start_talking()
    await visitor.type("Tell me a story")
    await expect(visitor.status).to_contain_text("is speaking")
    await expect(visitor.status).to_have_text("Listening…")
    await visitor.press("Stop listening")
    await expect(visitor.page.locator("#debug-lines")).to_contain_text("STT-CLOSE")
    assert await visitor.words() == ["tell me a story"]
    starts, lengths = np.transpose(await visitor.page.evaluate("scheduled"))
    assert np.allclose(starts[1:], (starts + lengths)[:-1], atol=1e-6, rtol=0)

    await visitor.type("Again")
    await visitor.press("Pause")
    await visitor.until("contexts[0].state === 'suspended'")
    await visitor.press("Resume")
    await expect(visitor.status).to_have_text("Tap the microphone to talk")
    assert await visitor.page.evaluate("playedSeconds") > 1.7 * lengths.sum() * 0.9


async def test_going_offline_in_mid_sentence_loses_no_word(far_visitor):
    visitor, network = far_visitor, far_visitor.network
    await visitor.start_talking()
    saying = asyncio.create_task(visitor.say(LONG))
    await expect(visitor.page.locator("#interim")).to_contain_text("explain")
    network.is_up = False
    await expect(visitor.status).to_contain_text("Reconnecting")
    await asyncio.sleep(2)
    network.is_up = True
    await saying
    await expect(visitor.answers).to_have_count(1)
    await expect(visitor.banner).to_be_hidden()
    assert await visitor.words() == [english(LONG)]


async def test_the_flag_switches_an_open_page_both_ways_without_losing_a_sentence(site, visitor):
    site.coach.script = LECTURE[:1]
    await visitor.start_talking()
    saying = asyncio.create_task(visitor.say(LONG))
    await expect(visitor.page.locator("#interim")).to_be_visible()
    site.sql("update instances_instance set voice_provider = 'browserSpeech'")
    await expect(visitor.banner).to_contain_text("by your browser")
    await saying
    await expect(visitor.said.last).to_contain_text("with them")
    heard = " ".join(await visitor.words()).split()
    assert len(set(english(LONG).split()) - set(heard)) <= 2  # The cut may fall inside a word.

    await expect(visitor.status).to_contain_text("is speaking")
    await expect(visitor.status).to_have_text("Listening…")
    await visitor.page.evaluate(
        "const half = () => recognitions.at(-1).hears('Half');"
        "half(); window.talking = setInterval(half, 200)"
    )
    site.sql("update instances_instance set voice_provider = 'streamedStt'")
    await expect(visitor.banner).to_contain_text("by this server")
    await visitor.page.evaluate(
        "clearInterval(talking); recognitions.at(-1).hears('Half and whole')"
    )
    await expect(visitor.said.last).to_have_text("Half and whole")
    await expect(visitor.status).to_contain_text("is speaking")
    await expect(visitor.status).to_have_text("Listening…")
    await visitor.say("And now the server listens again.")
    await expect(visitor.said.last).to_contain_text("listens again")


@pytest.mark.parametrize(
    ("device", "streams"), [("Android 15; Mobile", True), ("X11; Linux", False)]
)
async def test_the_first_stage_streams_on_phones_only(site, browse, device, streams):
    site.sql("update instances_instance set streams_on_phones_only = 1")
    visitor = await browse(user_agent=f"Mozilla/5.0 ({device})")
    await visitor.log_in(site.url, site.password)
    await visitor.start_talking()
    assert (bool(visitor.sent), await visitor.page.evaluate("recognitions.length")) == (
        streams,
        not streams,
    )
