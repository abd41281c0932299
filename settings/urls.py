from django.contrib import admin
from django.urls import include, path
from ninja import NinjaAPI

from commcoach.conversations.history_api import router as conversations
from commcoach.http_errors import add_error_handlers
from commcoach.instances.api import router as instances
from commcoach.instances.http_auth import BearerOrLogin
from commcoach.ops import health, metrics
from commcoach.replying.api import router as replying

api = NinjaAPI(title="CommCoach", auth=BearerOrLogin(), openapi_url=None)
add_error_handlers(api)
for router in instances, conversations, replying:
    api.add_router("", router)

admin.site.site_header = admin.site.site_title = "CommCoach"

urlpatterns = [
    path("", include("commcoach.web.urls")),
    path("admin/", admin.site.urls),
    path("api/commcoach/", api.urls),
    path("healthz", health.healthz),
    path("metrics", metrics.metrics),
    path("readyz", health.readyz),
]
