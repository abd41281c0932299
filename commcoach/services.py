from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest

from commcoach.coach.coach import Coach
from voice.jobs.bus import Bus
from voice.stt.activity import Detector, SpeechDetector
from voice.stt.recogniser import Recogniser
from voice.tasks import Background
from voice.tts.synthesiser import Synthesiser

SCOPE_KEY = "commcoach.services"


@dataclass(frozen=True)
class Services:
    """What a server process shares between its connections. Each finds it in its ASGI scope."""

    bus: Bus
    recogniser: Recogniser
    coach: Coach
    synthesiser: Synthesiser
    background: Background
    new_detector: Callable[[], Detector] = SpeechDetector


def services_in(scope: Mapping[str, Any]) -> Services:
    services: Services = scope[SCOPE_KEY]
    return services


def services_of(request: HttpRequest) -> Services:
    return services_in(cast("ASGIRequest", request).scope)
