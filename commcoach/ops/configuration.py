from commcoach.coach.config import CoachConfig
from commcoach.limits import Limits
from voice.hub import HubConfig
from voice.stt.engine import SttConfig
from voice.tts.backends.elevenlabs import ElevenLabsConfig
from voice.tts.backends.omnivoice.config import OmniVoiceConfig
from voice.tts.backends.piper import PiperConfig
from voice.tts.config import TtsConfig

CONFIGS = (
    CoachConfig,
    ElevenLabsConfig,
    HubConfig,
    Limits,
    OmniVoiceConfig,
    PiperConfig,
    SttConfig,
    TtsConfig,
)
"""Those that are read when they are first needed, which may be long after the start."""


def check_settings() -> None:
    """Raises `InvalidSetting`."""
    for config in CONFIGS:
        config()
