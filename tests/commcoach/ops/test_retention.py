import asyncio
from datetime import timedelta
from pathlib import Path

from axes.models import AccessAttempt
from django.apps import apps
from django.core.files.base import ContentFile
from django.utils import timezone

from commcoach.conversations.models import Session
from commcoach.ops import retention
from tests.support.fakes import sentence


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def everything_stored():
    return {
        model.__name__: list(model.objects.values())
        for model in apps.get_models()
        if model.objects.exists()
    }


async def test_only_sessions_that_have_been_idle_for_the_set_time_expire(people, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 1)
    people.demo.retention_days = 30
    people.demo.save()

    def session(instance, created, last_message=None):
        row = instance.sessions.create(user=people.owner, created_at=days_ago(created))
        if last_message is not None:
            row.messages.create(text="Hi", created_at=days_ago(last_message))
        return row

    session(people.demo, 31), session(people.demo, 90, last_message=31)
    speaking = session(people.demo, 90)
    speaking.streams.create(key="a", lease_until=days_ago(-1))
    kept = {speaking, session(people.demo, 29), session(people.demo, 90, last_message=29)}
    kept.add(session(people.other, 900))
    assert await retention.purge() == 2
    assert set(Session.objects.all()) == kept


async def test_a_deleted_session_leaves_none_of_its_rows(owner):
    before = everything_stored()
    events = await owner.events(session := await owner.session())
    stream = await owner.stream(session)
    await stream.say(sentence(1))
    await events.next("done")
    await stream.finish()
    assert {"Delivery", "Message", "Reply", "Stream", "Turn"} <= everything_stored().keys()
    await owner.http.delete(session)
    assert everything_stored().keys() - before.keys() == {"Usage"}


async def test_a_user_deleted_in_the_admin_leaves_neither_words_nor_name(
    people, owner, session, admin_client
):
    await owner.ask(session, "My secret plan")
    await asyncio.to_thread(admin_client.post, "/login/", {"username": "owner", "password": "no"})
    assert AccessAttempt.objects.exists()
    page = f"/admin/auth/user/{people.owner.pk}/delete/"
    assert "Messages: 2" in (await asyncio.to_thread(admin_client.get, page)).text
    await asyncio.to_thread(admin_client.post, page, {"post": "yes"})
    left = str(everything_stored())
    assert "teammate" in left
    assert not [trace for trace in ("owner", "secret plan", "Usage") if trace in left]


def test_a_deleted_avatar_takes_its_recording_but_not_peoples_sessions(people, admin_client):
    people.avatar.voice_clone_path.save("coach.wav", ContentFile(b"sound"))
    recording = Path(people.avatar.voice_clone_path.path)
    people.demo.sessions.create(user=people.owner, avatar=people.avatar)
    chosen = {"action": "delete_selected", "_selected_action": people.avatar.pk, "post": "yes"}
    admin_client.post("/admin/avatars/avatar/", chosen)
    assert not recording.exists()
    assert Session.objects.get().avatar is None
