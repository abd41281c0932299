import uuid
from datetime import timedelta

import pytest
from django.db.models import F

from benchmarks.loopback import until
from commcoach.conversations.models import Reply
from tests.support.client import of_type, spoken, written
from tests.support.fakes import Gate
from voice.failure import Failure

THREE = ["First one. 🙂\n", "Second **one**. ", "Third one."]


@pytest.fixture(autouse=True)
def a_second_a_sentence(voice):
    voice.seconds = 1


async def interrupt(client, session, **heard):
    response = await client.http.post(f"{session}/interrupt", json=heard)
    assert response.status_code == 204, response.text
    return (await client.http.get(f"{session}/messages")).json()["messages"][1:]


@pytest.mark.parametrize("is_done", [True, False], ids=["sent whole", "still being written"])
@pytest.mark.parametrize(
    ("played", "kept"),
    [(0, ""), (1, "First one."), (1000, "First one."), (1600.5, "First one. 🙂\nSecond **one**.")],
)
async def test_history_prompt_and_talk_share_hold_the_sentences_that_began(
    app, owner, session, is_done, played, kept
):
    app.coach.scripts = [THREE if is_done else [*THREE, " ", Gate()]]
    events, reply = await owner.events(session), await owner.post(session, "Hi")
    last = await (reply.next("done") if is_done else reply.next("audio.chunk", chunk_index=3))
    answers = await interrupt(owner, session, replyId=last["replyId"], playedMs=played)
    assert [(one["text"], one["interrupted"]) for one in answers] == [(kept, True)] * bool(kept)
    if is_done:
        assert (await events.next("message.changed"))["text"] == kept
    assert await interrupt(owner, session, replyId=last["replyId"], playedMs=9000) == answers

    app.coach.scripts = [["Fine."]]
    await owner.ask(session, "Next")
    assert [line["content"] for line in app.coach.prompts[1].history[1:-1]] == [kept] * bool(kept)
    coachs_words = 1 + 2 * kept.count("one")
    report = (await owner.http.get(f"{session}/report")).json()
    assert report["talkShare"] == round(2 / (2 + coachs_words), 2)


async def test_without_details_the_audio_counts_as_played_since_it_was_sent(app, owner, session):
    app.coach.scripts = [THREE, THREE]
    await owner.ask(session, "Hi")
    Reply.objects.update(speaking_since=F("speaking_since") - timedelta(seconds=60))
    [answer] = await interrupt(owner, session)
    assert (answer["text"], "interrupted" in answer) == ("".join(THREE), False)

    await owner.ask(session, "Again")
    Reply.objects.update(speaking_since=F("speaking_since") - timedelta(seconds=1))
    *_, answer = await interrupt(owner, session)
    assert (answer["text"].endswith("Third one."), answer["interrupted"]) == (False, True)


async def test_a_reply_without_a_voice_keeps_what_was_shown(app, owner):
    session = await owner.session(voiceOutput=False)
    app.coach.scripts = [["Read this", Gate()]]
    await (await owner.post(session, "Hi")).next("reply.delta")
    assert [one["text"] for one in await interrupt(owner, session, playedMs=0)] == ["Read this"]


async def test_a_late_report_has_the_next_reply_drafted_again(app, owner, session):
    app.coach.scripts = [THREE, [Gate()], [gate := Gate(), "Still here."]]
    first = (await owner.ask(session, "Hi"))[0]["replyId"]
    events = await owner.events(session)
    await owner.post(session, "More")
    await until(lambda: len(app.coach.prompts) == 2)
    for _ in range(2):
        await interrupt(owner, session, replyId=first, playedMs=10)
    gate.set()
    assert written(await events.through("done", outcome="complete")) == "Still here."
    assert app.coach.prompts[-1].history[1]["content"] == "First one."
    assert Reply.objects.count() == 3


async def test_repeating_an_interruption_spares_what_was_heard_before(app, owner, session):
    app.coach.scripts = [THREE, [Gate()]]
    await owner.ask(session, "Hi")
    Reply.objects.update(speaking_since=F("speaking_since") - timedelta(minutes=10))
    await (await owner.post(session, "More")).next("message")
    for _ in range(2):
        messages = await interrupt(owner, session, playedMs=0)
    assert [message["text"] for message in messages] == ["".join(THREE), "More"]


async def test_a_bad_interruption_is_refused_and_changes_nothing(app, owner, session):
    foreign = await owner.session()
    reply_id = (await owner.ask(foreign, "Hi"))[0]["replyId"]
    for heard, status in [
        ({"replyId": reply_id, "playedMs": 0}, 404),
        ({"replyId": str(uuid.uuid4())}, 404),
        ({"replyId": "first"}, 400),
        ({"playedMs": -1}, 400),
        ({"playedMs": 1e30}, 400),
    ]:
        assert (await owner.http.post(f"{session}/interrupt", json=heard)).status_code == status
    assert len(await owner.history(foreign)) == 2


async def test_an_answer_that_breaks_off_stays_marked_until_it_is_given_anew(app, owner, session):
    app.coach.scripts = [["It began", Failure("coach_failed", "It broke off.")]]
    [*_, stored] = of_type(await owner.ask(session, "Hi"), "message")
    [_, answer] = (await owner.http.get(f"{session}/messages")).json()["messages"]
    assert answer == {
        "id": stored["id"],
        "role": "assistant",
        "text": "It began",
        "brokenOff": True,
    }
    await (await owner.sse("POST", f"{session}/reply")).through("done")
    assert app.coach.prompts[-1].history == [{"role": "user", "content": "Hi"}]
    [_, again] = (await owner.http.get(f"{session}/messages")).json()["messages"]
    assert again == {"id": stored["id"], "role": "assistant", "text": "Answer number 2!"}


async def test_any_of_the_coachs_messages_can_be_played_again(app, owner, session, voice, limit):
    voice.seconds = 0
    app.coach.scripts = [["One here. Two there."]]
    question, answer = of_type(await owner.ask(session, "Hi", messageId="m1"), "message")
    path = f"{session}/messages/{answer['id']}/speech"
    limit(syntheses_per_minute=1)
    events = await (await owner.sse("POST", path)).through("done", outcome="complete")
    assert spoken(events) == ["One here.", "Two there."]
    assert len(await owner.history(session)) == 2
    for client, route, status in [
        (owner, path, 429),
        (owner, f"{session}/messages/{question['id']}/speech", 404),
        (app.client("teammate"), path, 404),
    ]:
        assert (await client.http.post(route)).status_code == status


async def test_a_reply_can_be_read_from_its_beginning(app, owner, session):
    app.coach.scripts = [["Missed. ", gate := Gate(), "Not missed."]]
    reply = await owner.post(session, "Hi")
    path = f"{session}/replies/{(await reply.next('audio.chunk'))['replyId']}/events"
    late = await owner.sse("GET", path)
    gate.set()
    await reply.next("done")
    assert await late.through("done") == reply.seen
    assert (await app.client("teammate").http.get(path)).status_code == 404
