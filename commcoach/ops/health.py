from django.http import HttpRequest, JsonResponse

from commcoach.services import services_of
from voice.jobs.client import service_state
from voice.stt.recogniser import SERVICE


async def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


async def readyz(request: HttpRequest) -> JsonResponse:
    recogniser = await service_state(services_of(request).bus, SERVICE)
    if recogniser.ready:
        return JsonResponse({"status": "ready"})
    return JsonResponse({"code": "stt_unavailable", "message": recogniser.cause}, status=503)
