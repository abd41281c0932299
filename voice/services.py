from collections.abc import Callable
from dataclasses import dataclass

from voice.jobs.bus import Bus
from voice.stt.activity import Detector
from voice.stt.recogniser import Recogniser
from voice.tts.chain import Chain
from voice.tts.config import TtsConfig

SCOPE_KEY = "commcoach.services"


@dataclass(frozen=True)
class VoiceServices:
    """What a server process shares between its connections. Each finds it in its ASGI scope."""

    bus: Bus
    recogniser: Recogniser
    new_detector: Callable[[], Detector]
    chain: Chain
    tts_config: TtsConfig
