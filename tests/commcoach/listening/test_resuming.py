import asyncio
import itertools
import json
import random
from contextlib import suppress

import numpy as np
import pytest
from django.db import OperationalError
from websockets.exceptions import ConnectionClosed

from benchmarks.loopback import until
from benchmarks.speaker import audio_message
from commcoach.conversations.models import Message, Reply, Stream
from commcoach.instances.models import Instance
from commcoach.listening import live_stream as stream_module
from commcoach.listening import turn_handler as turns_module
from tests.support.client import of_type
from tests.support.fakes import COUGH, sentence, silence, text_of, word
from tests.support.resuming import COMMIT, Resumer
from voice.audio import to_pcm
from voice.failure import Failure

ID = {"streamId": "stream-1", "reply": False}


def conversation(chance):
    """Stretches of audio, each ended by a commit, and the finals that they hold."""
    numbers, stretches, finals = itertools.count(1), [], []
    for _ in range(chance.randint(1, 3)):
        parts = [silence(chance.uniform(0, 1.5))]
        for _ in range(chance.randint(1, 3)):
            clauses = [
                list(itertools.islice(numbers, chance.randint(1, 12)))
                for _ in range(chance.randint(1, 3))
            ]
            parts += [sentence(*clause, then=chance.uniform(0.1, 0.45)) for clause in clauses]
            parts += [silence(chance.uniform(0.6, 2)), *[sentence(COUGH)] * chance.randint(0, 1)]
            finals.append(text_of(*itertools.chain(*clauses)))
        parts.append(word(last := next(numbers)))
        finals.append(text_of(last))
        stretches.append(to_pcm(np.concatenate(parts)))
    return stretches, finals


@pytest.mark.parametrize("seed", range(25))
async def test_however_it_is_chunked_paced_repeated_and_cut_each_final_comes_once(
    owner, session, seed
):
    chance = random.Random(seed)
    stretches, expected = conversation(chance)
    client = Resumer(session)
    await client.connect(owner)
    offline_for = 0
    for stretch in stretches:
        pcm = stretch
        while pcm is not None:
            size = chance.choice([chance.randint(1, 4000), chance.randint(1, 60_000)])
            chunk, pcm = (pcm[:size], pcm[size:]) if pcm else (COMMIT, None)
            await client.send(chunk, times=0 if offline_for else chance.choice([1, 1, 1, 2]))
            await asyncio.sleep(chance.choice([0, 0, 0.004]))
            if offline_for == 1:
                await client.connect(owner)
            if offline_for:
                offline_for -= 1
            elif chance.random() < 0.1:
                offline_for = chance.randint(1, 5)
                if chance.random() < 0.5:  # Otherwise the traffic just stops.
                    client.cut()
    await client.connect(owner)
    assert await client.finish() == expected
    assert await owner.history(session) == [("user", text) for text in expected]


@pytest.mark.parametrize("seed", range(15))
async def test_any_frames_get_a_protocol_answer_and_leave_no_task(app, owner, session, seed):
    chance = random.Random(seed)
    values = [None, True, -1, 0, 1, 2, 2**70, 1.5, "", "pcm16", "de", "\ud800", "AAAA", [], {}]
    fields = [
        "seq",
        "chunk",
        "codec",
        "sampleRate",
        "channels",
        "language",
        "streamId",
        "lastSegmentId",
        "reply",
    ]
    before = asyncio.all_tasks()
    speech = await owner.connect(session)
    frames = ['{"type": "open"}'] * chance.randint(0, 1)
    for seq in range(30):
        message = {name: chance.choice(values) for name in chance.sample(fields, 2)}
        message["type"] = chance.choice(["open", "audio", "audio", "commit", *values[:4]])
        text = json.dumps(message)
        good = audio_message(seq, chance.randbytes(chance.randint(0, 3000)))
        frames.append(chance.choice([text, text, good, text[:-3], chance.randbytes(5), "[" * 5000]))
    for frame in [*frames, '{"type": "close"}']:
        with suppress(ConnectionClosed):  # A refusal ends the stream.
            await speech.socket.send(frame)
        await asyncio.sleep(0.005)
    await speech.through("closed")
    await speech.socket.wait_closed()
    refusals = {"invalid_message", "unsupported_format", "unsupported_language", "seq_gap"}
    assert {error["code"] for error in of_type(speech.seen, "error")} <= refusals
    await app.background.close(grace=5)
    await until(lambda: asyncio.all_tasks() <= before)


async def test_silence_and_finals_settle_but_an_open_turn_and_its_lead_in_do_not(owner, session):
    speech = await owner.stream(session, **ID)
    await speech.say(silence(2))
    await speech.next("ack", seq=20, settled=14)
    await speech.say(word(1, 3))
    await speech.next("ack", seq=50)
    await until(lambda: of_type(speech.seen, "interim"))
    assert speech.settled == 14
    await speech.send("commit")
    assert (await speech.next("final"))["settled"] == 50
    await speech.next("ack", seq=50, settled=50)


async def test_resampled_stereo_resumes_where_the_final_ended(owner, session):
    options = ID | {"sampleRate": 44_100, "channels": 2}
    speech = await owner.stream(session, **options)
    pcm = to_pcm(np.full(2 * 30_001, 0.1, np.float32))
    await speech.send_pcm(pcm, 17_640)
    await speech.send("commit")
    assert (await speech.next("final"))["settled"] == speech.seq
    again = await owner.stream(session, **options)
    await again.send_pcm(pcm, 17_640)
    assert len(await again.finish()) == Message.objects.count() == 1


async def test_missed_finals_are_resent_and_the_older_socket_is_closed(owner, session):
    first = await owner.stream(session, **ID)
    await first.say(np.concatenate([sentence(1), sentence(2), word(3)]))
    received = await first.next("final")
    missed = await first.next("final")
    second = await owner.stream(session, lastSegmentId=received["segmentId"], **ID)
    await first.next("closed", reason="server")
    assert await second.next("final") == missed
    assert await (await owner.stream(session, **ID)).finish() == ["w1", "w2"]
    assert await (await owner.stream(await owner.session(), **ID)).finish() == []


async def test_an_older_epoch_cannot_store_even_if_it_has_not_heard(app, owner, session):
    speech = await owner.stream(session, **ID)
    Stream.objects.update(epoch=2)
    await speech.say(sentence(1), chunk=32_000)
    await speech.next("closed", reason="server")
    assert (of_type(speech.seen, "final"), Message.objects.count()) == ([], 0)


async def test_a_gap_is_an_error_and_stores_no_half_turn(owner, session):
    speech = await owner.stream(session, **ID)
    for seq in 1, 3:
        await speech.socket.send(audio_message(seq, to_pcm(word(seq))))
    error = await speech.refusal()
    assert (error["code"], "Chunk 2" in error["message"]) == ("seq_gap", True)
    again = await owner.stream(session, **ID)
    await again.say(np.concatenate([word(1), word(2), word(3)]), chunk=4800)
    assert await again.finish() == ["w1 w2 w3"]


@pytest.mark.parametrize("drops", [True, False])
async def test_a_turn_waits_for_a_resume_and_is_then_stored(owner, session, monkeypatch, drops):
    monkeypatch.setattr(stream_module, "STALL_SECONDS", 0.01)
    monkeypatch.setattr(stream_module, "RESUME_SECONDS", 1)
    client = Resumer(session)
    await client.connect(owner)
    await client.send(to_pcm(word(1)))
    await client.sockets[0].next("ack")
    if drops:
        client.cut()
    await asyncio.sleep(0.2)
    assert not Message.objects.exists()
    await until(Message.objects.exists)
    await client.connect(owner)
    await client.send(to_pcm(word(2)))
    assert await client.finish() == ["w1", "w2"]


async def test_audio_that_failed_stays_unsettled_and_can_be_sent_again(app, owner, session):
    app.recogniser.failure = Failure("stt_failed", "The model stopped.")
    client = Resumer(session)
    await client.connect(owner)
    await client.send(to_pcm(sentence(1)))
    assert (await client.sockets[0].refusal())["code"] == "stt_failed"
    assert client.sockets[0].settled == 0
    app.recogniser.failure = None
    await client.connect(owner)
    assert await client.finish() == ["w1"]


async def test_a_commit_whose_confirmation_is_lost_stores_one_message(owner, session, monkeypatch):
    store, losses = turns_module.store_final, [OperationalError("connection lost")]

    def unconfirmed(*arguments, **options):
        stored = store(*arguments, **options)
        if losses:
            raise losses.pop()
        return stored

    monkeypatch.setattr(turns_module, "store_final", unconfirmed)
    events, speech = await owner.events(session), await owner.stream(session)
    await speech.say(sentence(1))
    await events.next("done", outcome="complete")
    assert (await speech.finish(), Reply.objects.count(), losses) == (["w1"], 1, [])


async def test_a_client_that_knows_only_the_specification_holds_ten_turns(owner, session):
    seq = 0
    for number in range(1, 11):
        speech = await owner.stream(session, sessionId=session.rpartition("/")[2], language="de-DE")
        speech.seq = seq if number % 2 else 0
        await speech.say(word(number))
        speech.seq += 5  # Muted for a while.
        await speech.say(sentence(100, then=1 if number % 3 else 0))
        await speech.send("commit", reason="silence")
        reply = await owner.post(session, (await speech.next("final"))["text"])
        await reply.next("audio.chunk")
        await speech.finish()
        await reply.next("done", outcome="complete")
        seq = speech.seq
    assert await owner.history(session) == [
        line
        for n in range(1, 11)
        for line in [("user", f"w{n} w100"), ("assistant", f"Answer number {n}!")]
    ]


async def test_a_resume_that_the_flag_refuses_still_gets_its_missed_finals(owner, session):
    first = await owner.stream(session, **ID)
    await first.say(sentence(1))
    missed = await first.next("final")
    Instance.objects.update(voice_provider="browserSpeech")
    second = await owner.connect(session)
    await second.send("open", **ID)
    final, error, _ = await second.through("closed")
    assert (final, error["code"], Stream.objects.get().epoch) == (missed, "provider_disabled", 2)


async def test_chunks_are_acked_but_not_settled_while_a_stream_ends(app, owner, session):
    app.recogniser.may_finish.clear()
    speech = await owner.stream(session, **ID)
    await speech.say(word(1))
    await speech.send("close")
    await speech.say(word(2))
    await speech.next("ack", seq=6)
    app.recogniser.may_finish.set()
    assert (await speech.finish(), speech.settled) == (["w1"], 3)
