"""The `stt` worker's engine: which model serves which lane."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from voice import hub
from voice.audio import RATE
from voice.config import Config
from voice.device import best_device, usable_cores
from voice.failure import Failure
from voice.hub import Model
from voice.jobs.bus import Payload
from voice.jobs.job import Engine, Job
from voice.jobs.low_priority import LowPriority
from voice.stt.network.cpu import CpuNetwork, graphs_folder, has_graphs
from voice.stt.network.gpu import GpuNetwork
from voice.stt.network.interface import Network
from voice.stt.recogniser import INTERIM_LANES, SERVICE, UPLOAD_SERVICE, Clip, Lane
from voice.stt.whisper import CAREFUL, HASTY, Whisper

_GPU_BATCH = 8


class SttConfig(Config):
    stt_model: str = ""
    stt_interim_model: str = "openai/whisper-base"
    stt_device: Literal["auto", "cpu"] = "auto"
    stt_threads: PositiveInt = Field(default_factory=lambda: min(usable_cores(), 4))


class WhisperEngine:
    service = SERVICE
    is_always_preloaded = True

    def __init__(self, config: SttConfig) -> None:
        self.device = "cpu" if config.stt_device == "cpu" else best_device()
        on_gpu = self.device == "cuda"
        default = "openai/whisper-large-v3-turbo" if on_gpu else "openai/whisper-small"
        self._weights = "float16" if on_gpu else "int8"
        self._threads = config.stt_threads
        self._final = Model(config.stt_model or default, "STT_MODEL")
        self._interim = Model(config.stt_interim_model, "STT_INTERIM_MODEL")
        # On a CPU, a batch takes as long as its clips do one by one.
        batch = _GPU_BATCH if on_gpu else 1
        self.lanes: Mapping[str, int] = dict.fromkeys((Lane.FINAL, *INTERIM_LANES), batch)

    def models_for(self, language: str) -> Sequence[Model]:
        return [self._final, self._interim]

    def model_for(self, lane: str, job_input: Payload) -> Model:
        return self._interim if lane in INTERIM_LANES else self._final

    def is_on_disk(self, model: Model) -> bool:
        return hub.is_on_disk(model, self._weights) and (
            self.device == "cuda" or has_graphs(hub.ctranslate2_folder(model, self._weights))
        )

    def fetch(self, model: Model) -> Path:
        folder = hub.ctranslate2_folder(model, self._weights)
        if self.device == "cpu":
            graphs_folder(folder)
        return folder

    def load(self, model: Model) -> Whisper[Any]:
        folder = self.fetch(model)
        # The interims' model is too small to gain from a second thread.
        threads = self._threads if model.name == self._final.name else 1
        network: Network[Any] = (
            GpuNetwork(folder) if self.device == "cuda" else CpuNetwork(folder, threads)
        )
        whisper = Whisper(folder, network)
        # The first run is slow, and it is where a missing GPU library shows.
        silence = Clip(np.zeros(RATE // 10, np.float32), "en")
        list(whisper.recognise([silence], HASTY, lambda _: True))
        return whisper

    def run(self, loaded: Whisper[Any], lane: str, jobs: Sequence[Job]) -> None:
        jobs = [job for job in jobs if _is_in_a_known_language(job, loaded)]
        clips = [Clip.from_payload(job.input) for job in jobs]
        effort = HASTY if lane in INTERIM_LANES else CAREFUL
        for index, recognition in loaded.recognise(clips, effort, lambda i: not jobs[i].abandoned):
            jobs[index].emit(recognition.to_payload())


def upload_engine(config: SttConfig) -> Engine[Whisper[Any]]:
    threads = {"stt_threads": max(1, config.stt_threads // 2)}
    return LowPriority(
        WhisperEngine(config.model_copy(update=threads)), UPLOAD_SERVICE, Lane.UPLOAD
    )


def _is_in_a_known_language(job: Job, whisper: Whisper[Any]) -> bool:
    try:
        whisper.check_language(job.input["language"])
    except Failure as failure:
        job.failure = failure
    return job.failure is None
