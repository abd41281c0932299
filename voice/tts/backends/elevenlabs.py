"""ElevenLabs, through its own SDK."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, cast

import httpx
from pydantic import AliasChoices, Field, HttpUrl, PositiveFloat, SecretStr

from voice.audio import PcmConverter, to_pcm
from voice.config import Config, Key
from voice.tts.synthesiser import (
    ELEVENLABS_VOICE_ID,
    Audio,
    Resolved,
    Speech,
    SynthesisError,
    Utterance,
    outage,
)

NAME = "elevenlabs"

# Those of the multilingual and flash models. For any other, the model guesses from the text.
_LANGUAGES = (
    "ar bg cs da de el en es fi fr hi hr hu id it ja ko ms nl no pl pt ro ru sk sv ta tr uk vi zh"
)
_OWN_FAULT = (400, 404, 422)


class ElevenLabsConfig(Config):
    elevenlabs_api_key: Key = Field(
        SecretStr(""),
        validation_alias=AliasChoices("elevenlabs_api_key", "elevenlabs_xi_api_key", "xi_api_key"),
    )
    elevenlabs_base_url: HttpUrl = HttpUrl("https://api.elevenlabs.io")
    elevenlabs_voice_id: str = Field(
        "JBFqnCBsd6RMkjVDRZzb", pattern=re.compile(ELEVENLABS_VOICE_ID)
    )
    elevenlabs_model_id: str = "eleven_multilingual_v2"
    elevenlabs_output_format: str = Field("pcm_24000", pattern=r"^pcm_\d+$")
    elevenlabs_timeout_sec: PositiveFloat = 30
    elevenlabs_stability: float = Field(0.5, ge=0, le=1)
    elevenlabs_similarity_boost: float = Field(0.8, ge=0, le=1)
    elevenlabs_style: float = Field(0, ge=0, le=1)
    elevenlabs_use_speaker_boost: bool = True

    @property
    def key(self) -> str:
        return self.elevenlabs_api_key.get_secret_value()

    @property
    def base_url(self) -> str:
        return str(self.elevenlabs_base_url).rstrip("/")


class ElevenLabs:
    def __init__(self, config: ElevenLabsConfig, rate: int) -> None:
        from elevenlabs import AsyncElevenLabs, VoiceSettings  # noqa: PLC0415 (slow to import)

        self._config = config
        self._rate = rate
        # A redirect would take the key along. Idle connections are kept: a handshake is audible.
        self._http = httpx.AsyncClient(
            timeout=config.elevenlabs_timeout_sec,
            follow_redirects=False,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=60),
        )
        self._api = AsyncElevenLabs(
            base_url=config.base_url,
            api_key=config.key,
            timeout=config.elevenlabs_timeout_sec,
            httpx_client=self._http,
        ).text_to_speech
        self._settings = VoiceSettings(
            stability=config.elevenlabs_stability,
            similarity_boost=config.elevenlabs_similarity_boost,
            style=config.elevenlabs_style,
            use_speaker_boost=config.elevenlabs_use_speaker_boost,
        )

    async def speak(self, utterance: Utterance) -> Speech:
        from elevenlabs.core import ApiError  # noqa: PLC0415

        if not self._config.key:
            problem = "ElevenLabs has no key. Set ELEVENLABS_API_KEY."
            raise SynthesisError("MODEL_NOT_READY", problem, recoverable=False)
        voice_id = utterance.voice.elevenlabs_voice_id or self._config.elevenlabs_voice_id
        if not re.match(ELEVENLABS_VOICE_ID, voice_id):
            raise SynthesisError("INVALID_PAYLOAD", "The elevenlabs_voice_id is malformed.")
        yield Resolved({"voice_mode_used": "preset", "reference_used": False, "voice_id": voice_id})
        sent_rate = int(self._config.elevenlabs_output_format.removeprefix("pcm_"))
        converter = PcmConverter(sent_rate, 1, self._rate)
        stream = cast(
            "AsyncGenerator[bytes]", self._api.stream(voice_id, **self._request(utterance))
        )
        # The errors' own texts can quote the key, so none of them is passed on.
        try:
            async with aclosing(stream):
                async for pcm in stream:
                    for chunk in Audio(
                        to_pcm(converter.convert(pcm)), self._rate, NAME
                    ).in_chunks():
                        yield chunk
        except ApiError as error:
            raise _refusal(error.status_code, error.body) from None
        except (httpx.HTTPError, UnicodeError) as error:
            raise outage(f"The connection to ElevenLabs failed ({type(error).__name__}).") from None
        if rest := to_pcm(converter.flush()):
            yield Audio(rest, self._rate, NAME)

    async def close(self) -> None:
        await self._http.aclose()

    def _request(self, utterance: Utterance) -> dict[str, Any]:
        model = self._config.elevenlabs_model_id
        request: dict[str, Any] = {
            "text": utterance.text,
            "model_id": model,
            "output_format": self._config.elevenlabs_output_format,
            "voice_settings": self._settings,
            # As it arrives, not regrouped into many small chunks. The converter mends odd cuts.
            "request_options": {"chunk_size": None},
        }
        if utterance.language in _LANGUAGES.split():
            request["language_code"] = utterance.language
        if utterance.previous_text and not model.startswith("eleven_v3"):  # v3 refuses it.
            request["previous_text"] = utterance.previous_text
        return request


def _refusal(status: int | None, body: object) -> SynthesisError:
    detail = body.get("detail") if isinstance(body, dict) else None
    if isinstance(detail, dict) and "quota_exceeded" in (detail.get("code"), detail.get("status")):
        return outage("The ElevenLabs quota is used up.")
    if status in _OWN_FAULT:
        advice = "Check the avatar's voice id and ELEVENLABS_MODEL_ID."
        return SynthesisError("INVALID_PAYLOAD", f"ElevenLabs refused with {status}. {advice}")
    advice = {401: " Check ELEVENLABS_API_KEY.", 429: " It is over its rate limit."}.get(
        status or 0, ""
    )
    return outage(f"ElevenLabs answered with status {status}.{advice}")
