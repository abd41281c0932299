import asyncio
import threading
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from benchmarks.loopback import until
from benchmarks.speaker import audio_message
from commcoach.conversations.models import Message, Stream
from commcoach.database import query
from commcoach.instances.models import Usage
from commcoach.listening import lifetime
from tests.support.client import of_type
from tests.support.fakes import sentence, silence, word
from tests.support.models import encode
from voice.stt.recogniser import Lane


async def answer_to_open(client, **options):
    speech = await client.connect(await client.session())
    await speech.send("open", **options)
    return (await until(lambda: speech.seen))[0].get("code", "admitted")


async def test_past_capacity_a_stream_is_refused_and_one_user_cannot_take_it_all(app, owner, limit):
    limit(max_speakers=5)
    answers = await asyncio.gather(*(answer_to_open(owner) for _ in range(7)))
    assert sorted(answers) == ["admitted"] * 4 + ["overloaded"] * 3
    assert await answer_to_open(app.client("teammate")) == "admitted"
    assert await answer_to_open(app.client("outsider", "other")) == "overloaded"


async def test_a_full_server_still_lets_a_stream_resume(owner, session, limit):
    limit(max_speakers=1)
    await owner.stream(session, streamId="mine")
    assert await answer_to_open(owner, streamId="mine") == "overloaded"
    await (await owner.stream(session, streamId="mine")).finish()
    assert await answer_to_open(owner) == "admitted"


async def test_silent_streams_take_no_place(owner, limit, monkeypatch):
    limit(max_speakers=1, max_streams_per_user=2)
    monkeypatch.setattr(lifetime, "LEASE", timedelta(seconds=0.3))
    monkeypatch.setattr(lifetime, "SPEAKING_FOR_SECONDS", 0)
    for _ in range(2):
        assert await answer_to_open(owner) == "admitted"
        await until(lambda: not Stream.objects.filter(is_speaking=True))
    assert await answer_to_open(owner) == "limit_exceeded"


async def test_streams_that_were_admitted_quiet_cannot_exceed_their_users_share(
    app, owner, limit, monkeypatch
):
    monkeypatch.setattr(lifetime, "LEASE", timedelta(seconds=0.15))
    limit(max_speakers=3)
    monkeypatch.setattr(lifetime, "SPEAKING_FOR_SECONDS", 0)
    streams = []
    for _ in range(4):
        streams.append(await owner.stream(await owner.session(), reply=False))
        await until(lambda: not Stream.objects.filter(is_speaking=True))
    monkeypatch.setattr(lifetime, "SPEAKING_FOR_SECONDS", 60)
    await until(lambda: Stream.objects.filter(is_speaking=True).count() == 2)
    await asyncio.sleep(0.2)
    assert await answer_to_open(app.client("teammate")) == "admitted"
    for stream in streams:
        await stream.say(word(1))
        await stream.send("commit")
    for stream in streams:
        await stream.next("final", text="w1")
    assert len(app.recogniser.clips(Lane.UPLOAD)) == 2


async def test_a_dead_servers_seats_run_out(owner, session, limit):
    limit(max_speakers=1)
    row = Stream.objects.create(session_id=session[-36:], lease_until=timezone.now() + timedelta(1))
    assert await answer_to_open(owner) == "overloaded"
    Stream.objects.filter(id=row.id).update(lease_until=timezone.now())
    assert await answer_to_open(owner) == "admitted"


async def test_a_socket_that_closes_during_a_slow_job_frees_its_place(app, owner, session, limit):
    limit(max_streams_per_user=1)
    app.recogniser.may_finish.clear()
    speech = await owner.stream(session)
    await speech.say(sentence(1))
    await speech.socket.close()
    app.recogniser.may_finish.set()
    await until(lambda: not Stream.objects.filter(lease_until__gt=timezone.now()))
    assert await answer_to_open(owner) == "admitted"


async def test_a_flood_ranks_below_live_speech_and_gives_the_same_turns(app, owner, session):
    speech = await owner.stream(session, reply=False)
    await speech.say(
        np.concatenate([sentence(number) for number in range(1, 41)]), chunk=480_000 // 2
    )
    assert await speech.finish() == [f"w{number}" for number in range(1, 41)]
    assert app.recogniser.jobs[-1][0] == Lane.UPLOAD


async def test_a_slow_query_holds_up_no_other_stream(owner, session):
    may_finish = threading.Event()
    slow = asyncio.create_task(query(may_finish.wait, 60))
    speech = await owner.stream(session)
    await speech.say(sentence(1))
    assert (await speech.finish(), slow.done()) == (["w1"], False)
    may_finish.set()
    await slow


async def test_too_much_unsettled_audio_is_refused_at_once_and_what_was_acked_is_kept(
    app, owner, session, limit
):
    limit(max_unsettled_seconds=3)
    app.recogniser.may_finish.clear()
    speech = await owner.stream(session, reply=False)
    for number in 1, 2, 3:
        await speech.say(sentence(number), chunk=32_000)
    assert (await speech.refusal())["code"] == "limit_exceeded"
    assert [ack["seq"] for ack in of_type(speech.seen, "ack")] == [1, 2]
    app.recogniser.may_finish.set()
    await until(lambda: Message.objects.count() == 2)


async def test_empty_chunks_reach_the_limit_too(owner, session, limit):
    limit(max_unsettled_seconds=1)
    speech = await owner.stream(session)
    await speech.say(silence(0.1))
    for seq in range(2, 103):
        await speech.socket.send(audio_message(seq, b""))
    assert (await speech.refusal())["code"] == "limit_exceeded"


async def test_an_oversized_message_is_refused_and_the_open_turn_is_kept(owner, session):
    speech = await owner.stream(session, reply=False)
    await speech.say(word(1))
    await speech.say(silence(25), chunk=400_000)
    assert "1 MB" in (await speech.refusal())["message"]
    assert (await until(Message.objects.first)).text == "w1"


async def test_past_the_allowance_posts_are_refused_but_spoken_words_are_kept(
    app, owner, session, limit
):
    limit(replies_per_minute=1)
    await owner.ask(session, "One")
    refusal = await owner.http.post(f"{session}/message/stream", json={"text": "Two"})
    assert (refusal.status_code, refusal.json()["code"]) == (429, "limit_exceeded")
    assert 0 < int(refusal.headers["Retry-After"]) <= 60

    events, speech = await owner.events(session), await owner.stream(session)
    await speech.say(sentence(3))
    await events.next("error", code="limit_exceeded")
    teammate = app.client("teammate")
    assert (await teammate.ask(await teammate.session(), "Hi"))[-1]["outcome"] == "complete"
    Usage.objects.update(until=timezone.now())
    await (await owner.sse("POST", f"{session}/reply")).next("done", outcome="complete")
    assert [text for role, text in await owner.history(session) if role == "user"] == ["One", "w3"]


async def test_the_relay_has_an_allowance(owner, session, limit):
    limit(syntheses_per_minute=1)
    relay = await owner.relay(session)
    await relay.synthesise("One.")
    await relay.send("synthesis.start", text="Two.")
    await relay.next("error", code="limit_exceeded", recoverable=True)


@pytest.mark.parametrize(
    ("setting", "status"), [("max_upload_seconds", 413), ("upload_seconds_per_hour", 429)]
)
async def test_uploads_have_limits(owner, session, limit, setting, status):
    limit(**{setting: 2})
    response = await owner.http.post(f"{session}/audio/stream", content=encode(silence(3)))
    assert (response.status_code, response.json()["code"]) == (status, "limit_exceeded")
