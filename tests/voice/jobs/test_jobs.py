import asyncio
import signal
import threading
from concurrent import futures
from contextlib import aclosing

import pytest

from benchmarks.loopback import until
from settings.environment import Environment
from tests.support.app import running_bus, running_worker
from voice.failure import Failure
from voice.hub import Model
from voice.jobs import client
from voice.jobs.client import run_job, service_state
from voice.jobs.layers import RedisLayer


class Speller:
    """Emits each letter of a job's text. It can be stopped at the start of a batch or a load."""

    service = "spell"
    lanes = {"urgent": 2, "idle": 1}

    def __init__(self):
        self.batches = []
        self.may_run, self.may_load = threading.Event(), threading.Event()
        self.may_run.set()

    def model_for(self, lane, job_input):
        return Model(job_input.get("model", "letters"), "SPELL_MODEL")

    def load(self, model):
        if model.name == "missing":
            raise OSError("/secret/path")
        if model.name == "slow":
            self.may_load.wait(10)
        return model

    def run(self, loaded, lane, jobs):
        self.batches.append([job.input["text"] for job in jobs])
        self.may_run.wait(10)
        for job in jobs:
            for letter in job.input["text"]:
                job.emit({"letter": letter.encode("ascii")})


async def spell(bus, text, lane="urgent", seconds=30, **more):
    async with aclosing(
        run_job(bus, "spell", lane, {"text": text, **more}, seconds=seconds)
    ) as job:
        return b"".join(
            [result["letter"] async for result in job if isinstance(result, dict)]
        ).decode()


async def started(work):
    task = asyncio.create_task(work)
    await asyncio.sleep(0.02)
    return task


@pytest.fixture(autouse=True)
def quick_probes(monkeypatch):
    monkeypatch.setattr(client, "PROBE_SECONDS", 0.1)


@pytest.fixture
async def engine(bus):
    engine = Speller()
    async with running_worker(bus, engine):
        yield engine
        engine.may_run.set()


async def test_urgent_jobs_go_first_and_in_batches(bus, engine):
    engine.may_run.clear()
    tasks = [await started(spell(bus, "first", "idle"))]
    await until(lambda: engine.batches)
    for text, lane in ("later", "idle"), ("a", "urgent"), ("b", "urgent"):
        tasks.append(await started(spell(bus, text, lane)))
    engine.may_run.set()
    assert await asyncio.gather(*tasks) == ["first", "later", "a", "b"]
    assert engine.batches == [["first"], ["a", "b"], ["later"]]


async def test_a_job_that_ends_before_the_worker_waits_for_it_runs_once(bus, engine, monkeypatch):
    class QuickThread(futures.ThreadPoolExecutor):
        def submit(self, *work):
            futures.wait([future := super().submit(*work)])
            return future

    monkeypatch.setattr("voice.jobs.worker.ThreadPoolExecutor", QuickThread)
    assert await spell(bus, "once", seconds=2) == "once"
    assert engine.batches == [["once"]]


async def test_a_cancelled_job_never_runs(bus, engine):
    engine.may_run.clear()
    first = await started(spell(bus, "first"))
    await until(lambda: engine.batches)
    for text in "held", "still queued":
        (await started(spell(bus, text))).cancel()
    await asyncio.sleep(0.02)
    engine.may_run.set()
    assert [await first, await spell(bus, "next")] == ["first", "next"]
    assert engine.batches == [["first"], ["next"]]


async def test_a_crash_fails_its_job_and_the_worker_goes_on(bus, engine):
    with pytest.raises(Failure, match="stopped with UnicodeEncodeError"):
        await spell(bus, "ä")
    assert await spell(bus, "ok") == "ok"


async def test_a_missing_model_is_named_with_its_setting_but_without_paths(bus, engine):
    with pytest.raises(Failure, match=r"missing .* SPELL_MODEL") as caught:
        await spell(bus, "a", model="missing")
    assert "secret" not in caught.value.message


async def test_a_slow_download_blocks_no_other_job_and_costs_no_deadline(bus, engine):
    waiting = await started(spell(bus, "slow", "idle", seconds=0.5, model="slow"))
    assert await spell(bus, "quick", "idle") == "quick"
    await asyncio.sleep(0.8)
    engine.may_load.set()
    assert await waiting == "slow"


async def test_a_job_that_takes_too_long_fails(bus, engine):
    engine.may_run.clear()
    with pytest.raises(Failure, match="did not finish in time"):
        await spell(bus, "a", seconds=0.3)


async def test_without_a_worker_the_error_says_how_to_start_one(bus):
    with pytest.raises(Failure, match="runworker spell"):
        await spell(bus, "a")
    assert "runworker spell" in (await service_state(bus, "spell", 0.05)).cause


async def test_a_job_that_a_dead_worker_took_is_sent_again(bus):
    job = await started(spell(bus, "again"))
    await bus.take("spell.urgent")
    async with running_worker(bus, Speller()):
        assert await job == "again"


async def test_the_state_names_a_model_that_failed_to_load(bus):
    async with running_worker(bus, Speller(), [Model("missing", "SPELL_MODEL")]):
        await asyncio.sleep(0.05)
        state = await service_state(bus, "spell")
    assert (state.ready, state.loading, "SPELL_MODEL" in state.cause) == (False, False, True)


async def test_competing_workers_on_redis_answer_each_job_once(redis, monkeypatch):
    monkeypatch.setattr(client, "PROBE_SECONDS", 1)

    def layer():
        return RedisLayer(**Environment(redis_url=redis.url).channel_layer()["CONFIG"])

    engines = [Speller(), Speller()]
    async with (
        running_bus(layer()) as server,
        running_bus(layer()) as one,
        running_bus(layer()) as other,
        running_worker(one, engines[0]),
        running_worker(other, engines[1]),
    ):
        texts = [f"job {number}" for number in range(60)]
        assert await asyncio.gather(*(spell(server, text) for text in texts)) == texts
    assert all(engine.batches for engine in engines)
    assert sorted(text for e in engines for batch in e.batches for text in batch) == sorted(texts)


async def test_a_redis_that_stops_answering_is_reported(redis, monkeypatch):
    monkeypatch.setattr("voice.jobs.bus.SEND_SECONDS", 0.2)
    layer = RedisLayer(**Environment(redis_url=redis.url).channel_layer()["CONFIG"])
    async with running_bus(layer) as bus:
        redis.process.send_signal(signal.SIGSTOP)
        assert "cannot reach Redis" in (await service_state(bus, "spell")).cause
        redis.process.send_signal(signal.SIGCONT)


async def test_one_models_job_does_not_wait_for_anothers(bus, engine):
    engine.may_load.set()
    engine.may_run.clear()
    jobs = [await started(spell(bus, "a")), await started(spell(bus, "b", "idle", model="slow"))]
    await until(lambda: len(engine.batches) == 2, 5)
    engine.may_run.set()
    assert await asyncio.gather(*jobs) == ["a", "b"]


async def test_a_stopping_worker_answers_its_job_and_leaves_the_next_to_another(bus):
    first, second = Speller(), Speller()
    first.may_run.clear()
    async with running_worker(bus, first) as tasks:
        running = await started(spell(bus, "running", "idle"))
        await until(lambda: first.batches)
        finishing = await started(tasks.worker.finish())
        waiting = await started(spell(bus, "waiting"))
        assert not finishing.done()
        first.may_run.set()
        await finishing
    async with running_worker(bus, second):
        assert [await running, await waiting] == ["running", "waiting"]
    assert (first.batches, second.batches) == ([["running"]], [["waiting"]])


@pytest.mark.parametrize("model", ["slow", "missing"])
async def test_a_worker_without_its_model_leaves_the_jobs_to_a_ready_one(bus, engine, model):
    unready = Speller()
    async with running_worker(bus, unready, [Model(model, "SPELL_MODEL")]):
        await asyncio.sleep(0.2)
        assert await asyncio.gather(*(spell(bus, text) for text in "abcdef")) == list("abcdef")
        unready.may_load.set()
    assert unready.batches == []


async def test_a_job_from_another_version_is_dropped_and_the_worker_goes_on(bus, engine):
    await bus.enqueue("spell.urgent", {"type": "job", "id": "old"})
    assert await spell(bus, "ok") == "ok"
