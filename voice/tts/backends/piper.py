"""Piper, the embedded voice. Its package is GPL, so only a worker that uses it imports it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import onnxruntime
from huggingface_hub import hf_hub_download

from voice import hub
from voice.audio import Samples
from voice.config import Config
from voice.failure import Failure
from voice.hub import Model
from voice.jobs.bus import Payload
from voice.jobs.job import Job
from voice.languages import english_name
from voice.tts.backends.worker import LANE, emit_audio

if TYPE_CHECKING:
    from piper_tts import PiperVoice

_REPOSITORY = "rhasspy/piper-voices"
_VOICES = {
    "de": "de_DE-thorsten-medium",
    "en": "en_US-ljspeech-medium",
    "es": "es_ES-davefx-medium",
    "fr": "fr_FR-siwis-medium",
    "it": "it_IT-paola-medium",
    "nl": "nl_NL-pim-medium",
    "pl": "pl_PL-gosia-medium",
    "pt": "pt_BR-faber-medium",
    "ru": "ru_RU-denis-medium",
    "tr": "tr_TR-dfki-medium",
    "uk": "uk_UA-ukrainian_tts-medium",
}
# Piper normalises to full scale, and resampling overshoots.
_VOLUME = 0.8


class PiperConfig(Config):
    piper_voices: dict[str, str] = {}


class PiperEngine:
    service = "tts.piper"
    is_always_preloaded = False
    lanes: Mapping[str, int] = {LANE: 1}

    def __init__(self, config: PiperConfig) -> None:
        self._voices = _VOICES | config.piper_voices

    def models_for(self, language: str) -> Sequence[Model]:
        if language not in self._voices:
            raise Failure(
                "model_unavailable",
                f"No voice is set for {english_name(language)}. Name one in PIPER_VOICES.",
            )
        return [Model(self._voices[language], "PIPER_VOICES")]

    def model_for(self, lane: str, job_input: Payload) -> Model:
        return self.models_for(job_input["language"] or "en")[0]

    def is_on_disk(self, model: Model) -> bool:
        return _path(model).exists()

    def fetch(self, model: Model) -> Path:
        if not self.is_on_disk(model) and not model.name.endswith(".onnx"):
            # The weights come last, since they mark the voice as complete.
            for file in (f"{_hub_file(model)}.json", _hub_file(model)):
                hf_hub_download(_REPOSITORY, file, local_dir=hub.cache_folder(_REPOSITORY))
        return _path(model)

    def load(self, model: Model) -> PiperVoice:
        from piper_tts import PiperConfig as VoiceConfig  # noqa: PLC0415
        from piper_tts import PiperVoice  # noqa: PLC0415

        path = self.fetch(model)
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the cores from the coach, which runs at the same time.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        voice = PiperVoice(
            onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]),
            VoiceConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes())),
        )
        list(voice.synthesize("1"))
        return voice

    def run(self, loaded: PiperVoice, lane: str, jobs: Sequence[Job]) -> None:
        [job] = jobs
        voice = Path(self.model_for(lane, job.input).name).stem
        job.emit({"resolved": {"voice_mode_used": "preset", "voice_id": voice}})
        for samples in say(loaded, job.input["text"]):
            emit_audio(job, samples, loaded.config.sample_rate)
            if job.abandoned:
                return


def say(voice: PiperVoice, text: str) -> Iterator[Samples]:
    from piper_tts import SynthesisConfig  # noqa: PLC0415

    text = text.replace("[", " ").replace("]", " ")  # Piper reads [[…]] as raw phonemes.
    for sentence in voice.synthesize(text, SynthesisConfig(volume=_VOLUME)):
        yield sentence.audio_float_array


def _hub_file(model: Model) -> str:
    locale, speaker, quality = model.name.split("-")
    return f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{model.name}.onnx"


def _path(model: Model) -> Path:
    if model.name.endswith(".onnx"):
        return Path(model.name).expanduser()
    with model.explaining_errors():
        return hub.cache_folder(_REPOSITORY) / _hub_file(model)
