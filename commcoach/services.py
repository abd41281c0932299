from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest

from commcoach.coach.coach import Coach
from voice.services import SCOPE_KEY, VoiceServices
from voice.tasks import Background


@dataclass(frozen=True)
class Services(VoiceServices):
    coach: Coach
    background: Background


def services_in(scope: Mapping[str, Any]) -> Services:
    services: Services = scope[SCOPE_KEY]
    return services


def services_of(request: HttpRequest) -> Services:
    return services_in(cast("ASGIRequest", request).scope)
