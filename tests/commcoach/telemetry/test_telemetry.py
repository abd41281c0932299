import math
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.loopback import until
from commcoach.telemetry.dashboard import Pilot, percentile
from commcoach.telemetry.tallies import keeping_tallies, rounded_up
from tests.support.fakes import sentence

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Mobile/15E148"


@given(st.lists(st.floats(0, 30), min_size=1), st.sampled_from([1200, 2500]))
def test_rounding_never_changes_the_verdict(seconds, budget):
    exact = sorted(round(value * 1000) for value in seconds)[math.ceil(len(seconds) * 0.95) - 1]
    shown = percentile(Counter(map(rounded_up, seconds)), 95)
    assert (shown <= budget) == (exact <= budget)
    assert exact <= shown <= max(exact + 9, exact * 1.1)


async def speak_from(client, session, user_agent, **options):
    stream = await client.connect(session, **{"User-Agent": user_agent})
    await stream.send("open", **options)
    await stream.next("status")
    await stream.say(sentence(1, 2))
    return stream


async def test_turns_are_tallied_by_instance_and_device_and_outlive_their_session(
    people, owner, session
):
    async with keeping_tallies():
        events = await owner.events(session)
        first = await speak_from(owner, session, IPHONE, streamId="a")
        await events.next("done")
        second = await speak_from(owner, session, IPHONE, streamId="a")
        await first.next("closed")
        await second.finish()
    async with keeping_tallies():  # As after a restart.
        await (await speak_from(owner, session, "curl", reply=False)).finish()
    people.owner.delete()

    pilot = Pilot(people.demo, 7)
    assert pilot.streams() == [("iOS", 2, 1, 50), ("program", 1, 0, 0)]
    assert pilot.counts() == {
        "Streams closed, by reason": [("client", 2), ("resumed_elsewhere", 1)],
        "Replies, by outcome": [("complete", 1)],
    }
    assert pilot.backends() == [("spelling", 1, 0, 0)]
    *_, lengths = pilot.panels()
    assert [(row.device, row.count, 600 < row.median < 800) for row in lengths.rows] == [
        ("iOS", 1, True),
        ("program", 1, True),
    ]
    assert Pilot(people.other, 7).panels() == []


def test_the_dashboard_judges_each_device_against_the_budget(people, admin_client):
    today = timezone.now().date()
    for device, days_ago, milliseconds, count in [
        ("Android", 0, 900, 94),
        ("Android", 3, 2600, 6),
        ("desktop", 1, 2500, 20),
        ("desktop", 20, 9000, 500),
        ("iOS", 0, 700, 3),
    ]:
        day = today - timedelta(days=days_ago)
        people.demo.tallies.create(
            day=day, device=device, measure="final", milliseconds=milliseconds, count=count
        )
    page = admin_client.get(f"/admin/telemetry/dashboard/{people.demo.pk}/change/")
    [panel] = page.context["pilot"].panels()
    assert [(row.device, row.high, row.verdict) for row in panel.rows] == [
        ("Android", 2600, "over budget"),
        ("desktop", 2500, "within budget"),
        ("iOS", 700, "too few turns to judge"),
    ]
    assert "over budget" in page.text
    assert '<img src="data:image/svg+xml' in page.text


@pytest.mark.parametrize("token", ["", "secret"])
async def test_metrics_need_their_own_token(app, settings, token):
    settings.METRICS_TOKEN = token
    for caller in None, "owner", "wrong":
        assert (await app.client(caller).http.get("/metrics")).status_code == 401


async def test_metrics_count_streams_and_turns(app, owner, session, settings):
    settings.METRICS_TOKEN = "secret"

    async def scrape():
        page = await app.client("secret").http.get("/metrics")
        families = text_string_to_metric_families(page.text)
        return Counter({(s.name, *s.labels.values()): s.value for f in families for s in f.samples})

    before = await scrape()
    stream = await speak_from(owner, session, "Android", reply=False)
    await stream.next("final")
    during = await scrape()
    await stream.finish()
    await until(stream.task.done)
    grown = await scrape() - before
    assert during[("commcoach_streams_open",)] == before[("commcoach_streams_open",)] + 1
    assert during["commcoach_backend_healthy", "spelling"] == 1
    assert grown["commcoach_streams_opened_total", "Android"] == 1
    assert grown["commcoach_streams_closed_total", "client"] == 1
    assert grown["commcoach_final_seconds_count", "Android"] == 1
    assert grown["commcoach_segment_length_seconds_sum", "Android"] == pytest.approx(0.7, abs=0.1)
