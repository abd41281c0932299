from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from commcoach.instances.managers import ManagedAdmin
from commcoach.telemetry.dashboard import Pilot
from commcoach.telemetry.models import Dashboard

PERIODS = {"7": 7, "14": 14, "30": 30, "90": 90}


@admin.register(Dashboard)
class DashboardAdmin(ManagedAdmin[Dashboard]):
    managers_path = "managers"
    list_display = ("name", "slug", "voice_provider")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        instance = self.get_object(request, object_id)
        if instance is None or not self.has_view_permission(request, instance):
            raise Http404
        days = PERIODS.get(request.GET.get("days", ""), 14)
        context = self.admin_site.each_context(request) | {
            "title": f"{instance}: the last {days} days",
            "instance": instance,
            "periods": PERIODS,
            "pilot": Pilot(instance, days),
        }
        return TemplateResponse(request, "admin/telemetry/dashboard.html", context)
