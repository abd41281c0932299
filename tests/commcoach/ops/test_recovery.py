"""Real processes and the real model, while things break."""

import asyncio
import random
import sqlite3

import numpy as np
import pytest

from benchmarks.deployment import Deployment, free_port
from benchmarks.loopback import serving
from tests.support.client import Client
from tests.support.coach_endpoint import CoachEndpoint
from tests.support.fakes import Gate
from tests.support.models import english, speech
from tests.support.resuming import SENTENCES, Resumer, assert_each_once, chunks_of
from voice.audio import RATE

pytestmark = pytest.mark.usefixtures("fetched_models")


async def test_twenty_cuts_and_a_killed_server_lose_no_sentence_and_store_none_twice(tmp_path):
    chunks = chunks_of(*SENTENCES)
    cuts = sorted(random.Random(4).sample(range(0, len(chunks), 3), 20))
    killed_at = len(chunks_of(*SENTENCES[:5])) + 5
    port = str(free_port())
    with Deployment(tmp_path) as deployment:
        server = deployment.serve(PORT=port)
        async with Client(server.url, deployment.key) as client:
            session = await client.session()
            resumer = Resumer(session)
            await resumer.connect(client)
            for index, chunk in enumerate(chunks):
                if index == killed_at:
                    server.popen.kill()
                    server.popen.wait()
                    deployment.serve(PORT=port)
                elif index in cuts[::2]:
                    resumer.cut()
                is_cut = index == killed_at or index in cuts
                await resumer.send(chunk, times=0 if is_cut else 1)
                if is_cut:
                    await resumer.connect(client)
                await asyncio.sleep(0.05)
            await assert_each_once(client, resumer, session, SENTENCES)
    logs = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert not any(secret in logs for secret in ("Traceback", "customer", deployment.key))


async def test_the_same_recording_gives_the_same_turns_at_any_speed(default_server):
    async with Client(default_server.server.url, default_server.key) as client:
        for pause in 0.2, 0.02, 0:
            resumer = Resumer(session := await client.session())
            await resumer.connect(client)
            for chunk in chunks_of(*SENTENCES[:2]):
                await resumer.send(chunk)
                await asyncio.sleep(pause)
            await assert_each_once(client, resumer, session, SENTENCES[:2])


async def test_a_locked_database_delays_a_final_but_no_ack(default_server):
    async with Client(default_server.server.url, default_server.key) as client:
        stream = await client.stream(await client.session(), reply=False)
        lock = sqlite3.connect(default_server.server.log.with_name("commcoach.sqlite3"))
        lock.execute("BEGIN EXCLUSIVE")
        await stream.say(np.pad(speech(SENTENCES[0]), (0, RATE)))
        await stream.next("ack", seq=stream.seq)
        await asyncio.sleep(2)
        lock.close()
        assert list(map(english, await stream.finish())) == [english(SENTENCES[0])]


async def test_a_reply_cut_off_by_a_restart_shows_as_failed_and_can_be_asked_for_again(
    tmp_path, redis, postgres
):
    endpoint = CoachEndpoint("Half", gate := Gate(), " and whole.")
    async with serving(endpoint) as coach:
        settings = {"REDIS_URL": redis.url, "DATABASE_URL": postgres.url, "COACH_BASE_URL": coach}
        with Deployment(tmp_path, settings) as deployment:
            doomed, other = (deployment.serve(until="/healthz") for _ in range(2))
            async with (
                Client(doomed.url, deployment.key) as a,
                Client(other.url, deployment.key) as b,
            ):
                session = await a.session(voiceOutput=False)
                events = await b.events(session)
                await (await a.post(session, "Hi")).next("reply.delta")
                doomed.popen.kill()
                *_, error, done = await events.through("done")
                assert (error["code"], done["outcome"]) == ("reply_lost", "failed")
                gate.set()
                await (await b.sse("POST", f"{session}/reply")).next("done", outcome="complete")
                assert await b.history(session) == [
                    ("user", "Hi"),
                    ("assistant", "Half and whole."),
                ]
