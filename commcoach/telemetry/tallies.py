"""Collects this process's measurements, and adds them to the database now and then."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import date
from typing import NamedTuple

from django.db import connection, transaction
from django.utils import timezone
from structlog.contextvars import get_contextvars

from commcoach.database import DatabaseAway, query_once
from commcoach.instances.models import Instance
from voice import telemetry
from voice.tasks import cancel

FLUSH_SECONDS = 2
_LONGEST_SECONDS = 86_400
# The ORM's upsert can replace a count, but not add to it.
_ADD = """
    INSERT INTO telemetry_tally (instance_id, day, device, measure, label, milliseconds, count)
    VALUES (%s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (instance_id, day, device, measure, label, milliseconds)
    DO UPDATE SET count = telemetry_tally.count + excluded.count
"""


class _Key(NamedTuple):
    instance: str
    day: date
    device: str
    measure: str
    label: str
    milliseconds: int


def rounded_up(seconds: float) -> int:
    """Two digits keep the rows few, and never move a value across a budget such as 1,200 ms."""
    milliseconds = round(min(seconds, _LONGEST_SECONDS) * 1000)
    step: int = 10 ** max(1, len(str(milliseconds)) - 2)
    return math.ceil(milliseconds / step) * step


class Tallies:
    def __init__(self) -> None:
        self._waiting: Counter[_Key] = Counter()

    def note(self, measure: str, label: str, seconds: float) -> None:
        if "instance" in (owner := get_contextvars()):
            where = owner["instance"], timezone.now().date(), owner["device"]
            self._waiting[_Key(*where, measure, label, rounded_up(seconds))] += 1

    async def flush(self) -> None:
        if taken := self._waiting:
            self._waiting = Counter()
            try:
                await query_once(_add, taken)
            except DatabaseAway:
                self._waiting += taken


@asynccontextmanager
async def keeping_tallies() -> AsyncIterator[Tallies]:
    async def keep() -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await tallies.flush()

    tallies = Tallies()
    telemetry.listeners.append(tallies.note)
    keeping = asyncio.create_task(keep())
    try:
        yield tallies
    finally:
        telemetry.listeners.remove(tallies.note)
        await cancel(keeping)
        with suppress(TimeoutError):
            await asyncio.wait_for(tallies.flush(), FLUSH_SECONDS)


@transaction.atomic
def _add(counts: Counter[_Key]) -> None:
    # Locked, so that no instance is deleted in between; sorted, so that servers cannot deadlock.
    instances = Instance.objects.filter(slug__in={key.instance for key in counts})
    ids = dict(instances.select_for_update(no_key=True).order_by("id").values_list("slug", "id"))
    rows = [(ids[k.instance], *k[1:], n) for k, n in sorted(counts.items()) if k.instance in ids]
    with connection.cursor() as cursor:
        cursor.executemany(_ADD, rows)
