"""daphne, the real models and real Redis, each in the process where users run them."""

import asyncio
import sqlite3

import numpy as np
import pytest

from benchmarks.deployment import Deployment
from benchmarks.loopback import serving
from tests.support.client import Client, audio_of, of_type, written
from tests.support.coach_endpoint import CoachEndpoint
from tests.support.models import encode, english, speech
from voice.audio import from_pcm, to_pcm

QUESTION = "How can I stay calm in a job interview?"
LIGHT = {"STT_MODEL": "openai/whisper-base"}


@pytest.fixture
async def demo(default_server):
    async with Client(default_server.server.url, default_server.key) as client:
        yield client


async def test_a_spoken_turn_is_answered_by_the_embedded_coach_and_voice(demo):
    session = await demo.session()
    events, stream = (
        await demo.events(session),
        await demo.stream(session, sampleRate=44100, channels=2),
    )
    samples = np.pad(speech(QUESTION, 44100), (0, 44100))
    await stream.send_pcm(to_pcm(np.repeat(samples, 2)), 17_640)
    reply = await events.through("done")
    [final] = await stream.finish()
    assert (english(final), reply[-1]["outcome"]) == (english(QUESTION), "complete")
    assert await demo.history(session) == [("user", final), ("assistant", written(reply).strip())]

    listener = await demo.stream(await demo.session(), sampleRate=24000, reply=False)
    await listener.say(from_pcm(audio_of(reply)))
    heard = set(english(" ".join(await listener.finish())).split())
    said = set(english(written(reply)).split())
    assert len(heard & said) > 0.75 * len(said)


async def test_an_uploaded_mp3_is_recognised(demo):
    session = await demo.session(voiceOutput=False)
    mp3 = encode(speech(QUESTION), "mp3", "libmp3lame", 44100, "stereo")
    reply = await demo.sse("POST", f"{session}/audio/stream", content=mp3)
    assert english((await reply.next("message"))["text"]) == english(QUESTION)
    await reply.next("reply.delta")
    await demo.http.post(f"{session}/interrupt")
    await reply.next("done")


async def test_a_german_turn_is_answered_across_two_servers_and_redis(tmp_path, redis, corpus):
    german = next(r for r in corpus if r.language == "de" and 4 < r.seconds < 7)
    endpoint = CoachEndpoint("Das klingt gut. ", "Was kommt als Nächstes?")
    async with serving(endpoint) as coach_url:
        settings = {
            "REDIS_URL": redis.url,
            "COACH_BASE_URL": coach_url,
            # Any voice shows that the audio crosses Redis, and this one is already on disk.
            "PIPER_VOICES": '{"de": "en_US-ljspeech-medium"}',
        }
        with Deployment(tmp_path, settings) as deployment:
            first = deployment.serve(until="/healthz")
            assert not first.answers("/readyz")
            worker = deployment.start("runworker", "stt", "tts")
            second = deployment.serve()
            async with (
                Client(first.url, deployment.key, "demo-de") as speaker,
                Client(second.url, deployment.key, "demo-de") as listener,
            ):
                session = await speaker.session()
                events, stream = await listener.events(session), await speaker.stream(session)
                await stream.say(german.samples)
                *_, final = await stream.finish()
                reply = await events.through("done", outcome="complete")
                replayed = await listener.ask(session, final)
            assert [process.stop() for process in (first, second, worker)] == [0, 0, 0]

    assert len(set(final.lower().split()) & set(german.text.lower().split())) >= 3
    system, *_, user = endpoint.requests[-1]["messages"]
    assert "German" in system["content"]
    assert user["content"].endswith(final)
    assert written(reply) == "Das klingt gut. Was kommt als Nächstes?"
    assert len(audio_of(reply)) > 48_000
    assert audio_of(replayed) == audio_of(reply)


async def test_models_that_cannot_be_had_are_named_and_recognition_goes_on(tmp_path):
    missing = {"COACH_MULTILINGUAL_MODEL": str(tmp_path), "PIPER_VOICES": '{"de": "gone.onnx"}'}
    with Deployment(tmp_path, LIGHT | missing) as deployment:
        async with Client(deployment.serve().url, deployment.key, "demo-de") as client:
            session = await client.session()
            events = await client.ask(session, "Hallo")
            stream = await client.stream(session, language="en", reply=False)
            await stream.say(speech(QUESTION))
            assert await stream.finish()
    [error] = of_type(events, "error")
    assert "COACH_MULTILINGUAL_MODEL" in error["message"]
    assert (written(events), events[-1]["outcome"]) == ("", "failed")


async def test_a_broken_speech_model_is_named_by_open_and_readyz(tmp_path):
    (tmp_path / "model.bin").write_text("not a model")
    (tmp_path / "tokenizer.json").write_text("{}")
    with Deployment(tmp_path, {"STT_MODEL": str(tmp_path)}) as deployment:
        server = deployment.serve(until="/healthz")
        async with Client(server.url, deployment.key) as client, asyncio.timeout(30):
            while "STT_MODEL" not in (await client.http.get("/readyz")).text:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            stream = await client.connect(await client.session())
            await stream.send("open")
            error = await stream.refusal()
    assert (error["code"], "STT_MODEL" in error["message"]) == ("stt_unavailable", True)
    assert "Traceback" not in server.log.read_text()


async def test_sigterm_stores_the_open_turn_and_ends_the_server(tmp_path):
    with Deployment(tmp_path, LIGHT) as deployment:
        server = deployment.serve()
        async with Client(server.url, deployment.key) as client:
            session = await client.session()
            await client.events(session)
            stream = await client.stream(session, reply=False)
            await stream.say(speech(QUESTION))
            await stream.next("ack", seq=stream.seq)
            assert await asyncio.to_thread(server.stop) == 0
            *_, final, _ = await stream.through("closed", reason="server")
    database = sqlite3.connect(tmp_path / "commcoach.sqlite3")
    [(text,)] = database.execute("select text from conversations_message")
    assert (english(text), final["text"]) == (english(QUESTION), text)
    assert "Traceback" not in server.log.read_text()


def test_a_taken_port_is_explained(default_server):
    port = default_server.server.url.rpartition(":")[2]
    second = default_server.start("serve", f"--port={port}")
    assert second.popen.wait(60) == 1
    assert "Choose another port" in second.log.read_text()
