"""Fills a deployment's database. It runs inside `manage.py shell`."""

import itertools
import random
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from commcoach.conversations.models import Delivery, Message, Session
from commcoach.instances.models import Instance
from commcoach.telemetry.models import Tally
from commcoach.telemetry.tallies import rounded_up

SAID = "Well, I think that we should maybe talk about the the budget before we decide on number {}."
ANSWER = "That is a good start. Say what you want first, and then give one reason for it."


def seed(sessions: int, turns: int) -> None:
    """Many short sessions, the last ten of them long, and tallies for 90 days. Prints the last."""
    user, instance = User.objects.get(username="demo"), Instance.objects.get(slug="demo")
    now = timezone.now()
    rows = Session.objects.bulk_create(
        Session(
            user=user,
            instance=instance,
            language="en",
            voice_output=False,
            created_at=now - timedelta(minutes=age),
        )
        for age in range(sessions, 0, -1)
    )
    for part in rows[:-10], rows[-10:]:
        lines = [("user", SAID), ("assistant", ANSWER)] * (turns if len(part) == 10 else 1)
        messages = Message.objects.bulk_create(
            Message(session=session, role=role, text=text.format(number), language="en")
            for session in part
            for number, (role, text) in enumerate(lines)
        )
        Delivery.objects.bulk_create(
            Delivery(message=message, speech=_speech(), loudness_variation=4)
            for message in messages[::2]
        )
    values = {rounded_up(random.lognormvariate(-0.4, 0.5)) for _ in range(sessions // 100)}
    measures = "first_interim", "final", "segment_length", "first_reply_audio"
    Tally.objects.bulk_create(
        Tally(
            instance=instance,
            day=now - timedelta(days=age),
            device=device,
            measure=measure,
            milliseconds=value,
            count=3,
        )
        for age, device, measure, value in itertools.product(
            range(90), ("iOS", "Android", "desktop"), measures, values
        )
    )
    print(rows[-1].id)


def _speech() -> list[list[float]]:
    pause = random.uniform(0.2, 1.2)
    return [[0, 2.5], [2.5 + pause, 4 + pause], [4.4 + pause, 6 + pause]]
