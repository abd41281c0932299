"""Builds the backends and their engines from the environment."""

from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from typing import Any

import numpy as np

from voice.audio import to_pcm, to_wav
from voice.jobs.bus import Bus
from voice.jobs.job import Engine
from voice.tts.backend import Backend
from voice.tts.backends.elevenlabs import ElevenLabs, ElevenLabsConfig
from voice.tts.backends.omnivoice.config import OmniVoiceConfig
from voice.tts.backends.omnivoice.engine import OmniVoiceEngine
from voice.tts.backends.piper import PiperConfig, PiperEngine, say
from voice.tts.backends.remote import RemoteSynthesiser
from voice.tts.backends.worker import WorkerSynthesiser
from voice.tts.chain import Chain
from voice.tts.config import CLONING, BackendName, TtsConfig
from voice.tts.synthesiser import Reference, Synthesiser

type KnownVoices = Callable[[], Iterable[Reference]]


def backend_names(config: TtsConfig) -> list[BackendName]:
    if config.tts_backends:
        return list(dict.fromkeys(config.tts_backends))
    is_configured: dict[BackendName, object] = {
        "elevenlabs": config.tts_ws_url or ElevenLabsConfig().key,
        "omnivoice": config.tts_omnivoice_ws_url or OmniVoiceConfig().is_set("model_id"),
        "piper": True,
    }
    return [name for name, configured in is_configured.items() if configured]


def build_chain(config: TtsConfig, bus: Bus, stack: AsyncExitStack) -> Chain:
    backends = [
        _under_deadlines(name, RemoteSynthesiser(name, config, clones=name in CLONING), config)
        if config.remote(name)[0]
        else local_backend(name, config, bus, stack)
        for name in backend_names(config)
    ]
    return Chain(backends, config.tts_failures_before_skipping, config.tts_cool_down_sec)


def local_backend(name: BackendName, config: TtsConfig, bus: Bus, stack: AsyncExitStack) -> Backend:
    rate = config.tts_sample_rate
    synthesiser: Synthesiser
    if name == "elevenlabs":
        synthesiser = elevenlabs = ElevenLabs(ElevenLabsConfig(), rate)
        stack.push_async_callback(elevenlabs.close)
    elif name == "omnivoice":
        chunk_ms = OmniVoiceConfig().tts_omnivoice_pcm_stream_ms
        synthesiser = WorkerSynthesiser(bus, name, rate, chunk_ms, clones=True)
    else:
        synthesiser = WorkerSynthesiser(bus, name, rate)
    return _under_deadlines(name, synthesiser, config)


def local_engines(config: TtsConfig, known_voices: KnownVoices) -> list[Engine[Any]]:
    names = [name for name in backend_names(config) if not config.remote(name)[0]]
    return [engine for name in names if (engine := engine_for(name, config, known_voices))]


def engine_for(
    name: BackendName, config: TtsConfig, known_voices: KnownVoices = tuple
) -> Engine[Any] | None:
    if name == "omnivoice":
        narrator = _narrate if "piper" in backend_names(config) else None
        return OmniVoiceEngine(OmniVoiceConfig(), narrator, known_voices)
    return PiperEngine(PiperConfig()) if name == "piper" else None


def _under_deadlines(name: BackendName, synthesiser: Synthesiser, config: TtsConfig) -> Backend:
    # Piper fetches a voice at first use. OmniVoice loads at start, and until then is not ready.
    return Backend(name, synthesiser, *config.deadlines(name), waits_for_its_model=name == "piper")


def _narrate(text: str) -> bytes:
    engine = PiperEngine(PiperConfig())
    [model] = engine.models_for("en")
    with model.explaining_errors():
        voice = engine.load(model)
    return to_wav(to_pcm(np.concatenate(list(say(voice, text)))), voice.config.sample_rate)
