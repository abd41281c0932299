"""The ASGI application behind `manage.py ttsservice`: `/ws/tts`, `/health` and `/status`."""

import asyncio
import json
from collections import Counter
from contextlib import AsyncExitStack
from typing import Any

from channels.layers import InMemoryChannelLayer

from voice.jobs.bus import Bus
from voice.jobs.client import service_state
from voice.jobs.worker import Worker
from voice.sockets import UnknownRoute
from voice.tasks import Background
from voice.tts.backends.elevenlabs import ElevenLabsConfig
from voice.tts.backends.omnivoice.engine import OmniVoiceEngine
from voice.tts.config import BackendName, TtsConfig
from voice.tts.setup import engine_for, local_backend
from voice.tts.socket.internal import InternalSocket, has_key

_METRICS = ("requests", "completed", "failed", "cancelled", "active_requests")


class TtsService:
    def __init__(self, name: BackendName, config: TtsConfig) -> None:
        self._name = name
        self._config = config
        self._engine = engine_for(name, config)
        self._metrics = Counter(dict.fromkeys(_METRICS, 0))
        self._stack = AsyncExitStack()
        self._started = asyncio.Event()
        # A bus of its own, since this service's jobs are for its own worker alone.
        self._bus = Bus(InMemoryChannelLayer(capacity=10_000, expiry=600))

    async def start(self) -> None:
        await self._bus.start()
        self._stack.push_async_callback(self._bus.close)
        if self._engine:
            worker = Worker(self._bus, self._engine, self._engine.models_for("en"))
            tasks = Background()
            self._stack.push_async_callback(tasks.close)
            tasks.start(worker.run())
            await worker.listening.wait()
        self._backend = local_backend(self._name, self._config, self._bus, self._stack)
        self._started.set()

    async def close(self) -> None:
        await self._stack.aclose()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await self._started.wait()
        if scope["type"] == "http":
            status, body = await self._page(scope)
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": json.dumps(body).encode()})
        elif scope["path"] == self._config.tts_ws_path:
            await InternalSocket(self._backend, self._config, self._metrics)(scope, receive, send)
        else:
            await UnknownRoute()(scope, receive, send)

    async def _page(self, scope: Any) -> tuple[int, dict[str, Any]]:
        if scope["path"] == "/health":
            health = await self._health()
            status = "ok" if health["ready"] else "degraded"
            return 200, {"status": status, "backend": self._name, **health}
        if scope["path"] != "/status":
            return 404, {"code": "not_found", "message": "There are /health and /status."}
        if not has_key(scope, self._config):
            return 401, {"code": "unauthorized", "message": "Send TTS_SERVICE_KEY as a Bearer key."}
        return 200, {"backend": self._name, **self._settings(), "metrics": self._metrics}

    async def _health(self) -> dict[str, Any]:
        if self._engine is None:
            return {"ready": bool(ElevenLabsConfig().key)}
        state = await service_state(self._bus, self._engine.service)
        health = {
            "ready": state.ready,
            "model_error": None if state.ready or state.loading else state.cause,
            "active_requests": self._metrics["active_requests"],
        }
        if not isinstance(self._engine, OmniVoiceEngine):
            return health
        _, problems = await asyncio.to_thread(self._engine.references.profiles)
        model = self._engine.loaded
        return health | {
            "ready": state.ready and not problems,
            "voice_profile_store": " ".join(problems) or "ok",
            "gpu_visible": bool(model and model.gpu_visible),
            "cache_size": len(model.prompts) if model else 0,
        }

    def _settings(self) -> dict[str, Any]:
        settings = {
            "sample_rate": self._config.tts_sample_rate,
            "audio_format": self._config.tts_audio_format,
            "channels": self._config.tts_channels,
            "max_text_chars": self._config.max_text_chars(self._name),
        }
        if self._engine is None:
            elevenlabs = ElevenLabsConfig()
            return settings | {
                "base_url": elevenlabs.base_url,
                "voice_id": elevenlabs.elevenlabs_voice_id,
                "model_id": elevenlabs.elevenlabs_model_id,
                "output_format": elevenlabs.elevenlabs_output_format,
                "api_key_set": bool(elevenlabs.key),
            }
        if not isinstance(self._engine, OmniVoiceEngine):
            return settings
        omnivoice, model = self._engine.config, self._engine.loaded
        return settings | {
            "model_id": omnivoice.tts_omnivoice_model_id,
            "device": model.device if model else omnivoice.tts_omnivoice_device,
            "dtype": model.dtype if model else omnivoice.tts_omnivoice_dtype,
            "num_step_default": omnivoice.tts_omnivoice_num_step,
            "pcm_stream_ms": omnivoice.tts_omnivoice_pcm_stream_ms,
            "language_default": omnivoice.tts_omnivoice_language_default,
            "max_concurrent_synthesis": omnivoice.tts_max_concurrent_synthesis,
        }
