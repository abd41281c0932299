"""`/metrics`, for Prometheus. Workers need no endpoint: servers measure the jobs that they send."""

import asyncio

import prometheus_client
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare

from commcoach.http_errors import error_response
from commcoach.instances.access import bearer_in
from commcoach.services import services_of
from voice.failure import Failure
from voice.jobs.client import service_state
from voice.stt.recogniser import SERVICE

_RECOGNISER = prometheus_client.Gauge("commcoach_recogniser_ready", "1 if a warm worker answers.")
_BACKENDS = prometheus_client.Gauge(
    "commcoach_backend_healthy", "0 if the backend's last use here was an outage.", ["backend"]
)


async def metrics(request: HttpRequest) -> HttpResponse:
    bearer = bearer_in(request.headers.get("Authorization", "")) or ""
    if not (settings.METRICS_TOKEN and constant_time_compare(bearer, settings.METRICS_TOKEN)):
        advice = "Set COMMCOACH_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`."
        return error_response(request, Failure("unauthorized", advice))
    services = services_of(request)
    _RECOGNISER.set((await service_state(services.bus, SERVICE)).ready)
    for name, health in services.chain.health.items():
        _BACKENDS.labels(name).set(not health.failures)
    page = await asyncio.to_thread(prometheus_client.generate_latest)
    return HttpResponse(page, content_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)
