import asyncio

import structlog

from voice.failure import Failure
from voice.hub import Model
from voice.jobs.job import Engine
from voice.jobs.threads import in_daemon_thread

log = structlog.get_logger()

RETRY_SECONDS = 20
"""Until then a failed load is not repeated, and its cause is every job's answer."""


class ModelCache[Loaded]:
    """A worker's loaded models. Loading one never delays the jobs of another."""

    def __init__(self, engine: Engine[Loaded]) -> None:
        self._engine = engine
        self._loads: dict[str, asyncio.Future[Loaded | Failure]] = {}

    def answers_at_once(self, model: Model) -> bool:
        return model.name in self._loads and self._loads[model.name].done()

    async def get(self, model: Model) -> Loaded:
        if model.name not in self._loads:
            load = self._loads[model.name] = in_daemon_thread(lambda: self._load(model))
            load.add_done_callback(lambda _: self._forget_later_if_failed(model))
        if isinstance(loaded := await asyncio.shield(self._loads[model.name]), Failure):
            raise Failure(loaded.code, loaded.message)
        return loaded

    def _load(self, model: Model) -> Loaded | Failure:
        try:
            with model.explaining_errors():
                return self._engine.load(model)
        except Failure as failure:
            log.error("model.failed", cause=failure.message)
            return failure

    def _forget_later_if_failed(self, model: Model) -> None:
        if isinstance(self._loads[model.name].result(), Failure):
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self._loads.pop, model.name)
