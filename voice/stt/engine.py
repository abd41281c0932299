"""The `stt` worker's engine: which model serves which lane."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from voice import hub
from voice.audio import RATE
from voice.config import Config
from voice.device import best_device
from voice.failure import Failure
from voice.hub import Model
from voice.jobs.bus import Payload
from voice.jobs.job import Job
from voice.stt.recogniser import SERVICE, UPLOAD_SERVICE, Clip, Lane
from voice.stt.whisper import CAREFUL, HASTY, Whisper

_INTERIM_LANES = (Lane.FIRST_INTERIM, Lane.INTERIM)
_UPLOAD_NICENESS = 10


class SttConfig(Config):
    stt_model: str = ""
    stt_interim_model: str = "openai/whisper-base"
    stt_device: Literal["auto", "cpu"] = "auto"
    stt_threads: PositiveInt = Field(default_factory=lambda: min(os.cpu_count() or 1, 4))


class WhisperEngine:
    service = SERVICE
    is_always_preloaded = True
    lanes: Mapping[str, int] = {Lane.FINAL: 4, Lane.FIRST_INTERIM: 8, Lane.INTERIM: 4}

    def __init__(self, config: SttConfig) -> None:
        self.device = "cpu" if config.stt_device == "cpu" else best_device()
        on_gpu = self.device == "cuda"
        default = "openai/whisper-large-v3-turbo" if on_gpu else "openai/whisper-small"
        self._weights = "float16" if on_gpu else "int8"
        self._threads = config.stt_threads
        self._final = Model(config.stt_model or default, "STT_MODEL")
        self._interim = Model(config.stt_interim_model, "STT_INTERIM_MODEL")

    def models_for(self, language: str) -> Sequence[Model]:
        return [self._final, self._interim]

    def model_for(self, lane: str, job_input: Payload) -> Model:
        return self._interim if lane in _INTERIM_LANES else self._final

    def is_on_disk(self, model: Model) -> bool:
        return hub.is_on_disk(model, self._weights)

    def fetch(self, model: Model) -> Path:
        return hub.ctranslate2_folder(model, self._weights)

    def load(self, model: Model) -> Whisper:
        # The interims' model is too small to gain from a second thread.
        threads = self._threads if model.name == self._final.name else 1
        # Older GPUs cannot compute in float16; "default" takes the closest that they can.
        compute_type = "default" if self.device == "cuda" else "int8"
        whisper = Whisper(self.fetch(model), self.device, compute_type, threads)
        # The first run is slow, and it is where a missing GPU library shows.
        silence = Clip(np.zeros(RATE // 10, np.float32), "en")
        list(whisper.recognise([silence], HASTY, lambda _: True))
        return whisper

    def run(self, loaded: Whisper, lane: str, jobs: Sequence[Job]) -> None:
        jobs = [job for job in jobs if _is_in_a_known_language(job, loaded)]
        clips = [Clip.from_payload(job.input) for job in jobs]
        effort = HASTY if lane in _INTERIM_LANES else CAREFUL
        for index, recognition in loaded.recognise(clips, effort, lambda i: not jobs[i].abandoned):
            jobs[index].emit(asdict(recognition))


class UploadEngine(WhisperEngine):
    """A second copy of the finals' model, whose threads give way to all others.

    A running job cannot be stopped, so in the live engine an upload would delay finals by seconds.
    """

    service = UPLOAD_SERVICE
    is_always_preloaded = False
    lanes: Mapping[str, int] = {Lane.UPLOAD: 1}

    def __init__(self, config: SttConfig) -> None:
        super().__init__(config)
        self._threads = max(1, config.stt_threads // 2)

    def models_for(self, language: str) -> Sequence[Model]:
        return []  # The live engine fetches it, and it is loaded at first use.

    def load(self, model: Model) -> Whisper:
        if sys.platform == "linux":
            # This thread only loads, and the model's own threads inherit its priority.
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _UPLOAD_NICENESS)
        return super().load(model)


def _is_in_a_known_language(job: Job, whisper: Whisper) -> bool:
    try:
        whisper.check_language(job.input["language"])
    except Failure as failure:
        job.failure = failure
    return job.failure is None
