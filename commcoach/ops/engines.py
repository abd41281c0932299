"""The local models of each kind of worker, as the environment configures them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from commcoach.coach.config import CoachConfig
from commcoach.coach.embedded import CoachEngine
from voice.failure import Failure
from voice.hub import Model
from voice.jobs.job import Engine
from voice.stt.engine import SttConfig, WhisperEngine
from voice.tts.backends.piper import PiperConfig, PiperEngine

KINDS = ("stt", "tts", "coach")


def engines_for(kinds: Iterable[str]) -> list[Engine[Any]]:
    engines: list[Engine[Any]] = []
    if "stt" in kinds:
        engines.append(WhisperEngine(SttConfig()))
    if "tts" in kinds:
        engines.append(PiperEngine(PiperConfig()))
    if "coach" in kinds and CoachConfig().coach_base_url is None:
        engines.append(CoachEngine(CoachConfig()))
    return engines


def models_to_preload(engine: Engine[Any], languages: Iterable[str]) -> list[Model]:
    """The recogniser always. Other models only once fetched: they may never be needed."""
    models: list[Model] = []
    for language in languages:
        with suppress(Failure):  # Whoever speaks that language is told.
            models += [
                model
                for model in engine.models_for(language)
                if isinstance(engine, WhisperEngine) or engine.is_on_disk(model)
            ]
    return models
