import asyncio
from typing import Generic

import structlog

from voice.hub import Model
from voice.jobs.job import Engine, Loaded
from voice.jobs.threads import in_daemon_thread

log = structlog.get_logger()


class Shelf(Generic[Loaded]):
    """A worker's loaded models. Loading one never delays the jobs of another."""

    def __init__(self, engine: Engine[Loaded]) -> None:
        self._engine = engine
        self._loads: dict[str, asyncio.Future[Loaded]] = {}

    def has(self, model: Model) -> bool:
        return model.name in self._loads and self._loads[model.name].done()

    async def get(self, model: Model) -> Loaded:
        if model.name not in self._loads:
            load = self._loads[model.name] = in_daemon_thread(lambda: self._load(model))
            load.add_done_callback(lambda _: self._forget_if_failed(model))
        return await asyncio.shield(self._loads[model.name])

    def _load(self, model: Model) -> Loaded:
        with model.explaining_errors():
            loaded = self._engine.load(model)
        log.debug("model.ready", model=model.name)
        return loaded

    def _forget_if_failed(self, model: Model) -> None:
        if self._loads[model.name].exception():
            del self._loads[model.name]
