from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from voice.config import HOME, DataConfig

MOST_STEPS = 50


class OmniVoiceConfig(DataConfig):
    tts_omnivoice_model_id: str = "k2-fsa/OmniVoice"
    tts_omnivoice_device: str = "cuda:0"
    tts_omnivoice_dtype: Literal["float16", "bfloat16", "float32"] = "float16"
    tts_omnivoice_num_step: int = Field(12, ge=1, le=MOST_STEPS)
    tts_omnivoice_pcm_stream_ms: int = Field(20, ge=10, le=400)
    tts_omnivoice_language_default: str = "English"
    tts_omnivoice_prompt_cache_size: PositiveInt = 64
    tts_max_concurrent_synthesis: PositiveInt = 1
    tts_omnivoice_fallback_reference_audio_path: Path = HOME / "reference_text.wav"
    tts_omnivoice_fallback_reference_text: str = (
        "Captain Jim had often talked to Anne of Lost Margaret."
    )
    tts_voice_profiles_file: Path | None = None

    def is_set(self, name: str) -> bool:
        return f"tts_omnivoice_{name}" in self.model_fields_set

    def profiles_file(self) -> Path:
        return self.tts_voice_profiles_file or self.data_dir() / "voice_profiles.json"
