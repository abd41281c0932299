from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from commcoach.instances.models import ApiKey, Instance


@admin.register(Instance)
class InstanceAdmin(admin.ModelAdmin[Instance]):
    list_display = ("name", "slug", "language", "voice_provider")
    list_filter = ("voice_provider",)
    search_fields = ("name", "slug")
    filter_horizontal = ("members", "avatars")
    prepopulated_fields = {"slug": ("name",)}


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin[ApiKey]):
    list_display = ("__str__", "user", "label", "created_at")
    search_fields = ("prefix", "label", "user__username")

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[str]:
        return ["user", "prefix", "created_at"] if obj else []

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if change:
            obj.save()
        else:
            request.META["new_api_key"] = obj.issue()

    def response_add(
        self, request: HttpRequest, obj: ApiKey, post_url_continue: str | None = None
    ) -> HttpResponse:
        # A page of its own, since the admin's usual notice would put the key in a cookie.
        context = self.admin_site.each_context(request)
        context |= {"title": f"New API key for {obj.user}", "key": request.META["new_api_key"]}
        return TemplateResponse(request, "admin/new_api_key.html", context)
