from typing import Any

from axes.admin import AccessAttemptAdmin
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, User
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from commcoach.instances.managers import ManagedAdmin, SuperusersOnly
from commcoach.instances.models import ApiKey, Instance


class CountsDeletions:
    """Django's page before a deletion lists every row that goes, and these can take millions."""

    sessions_path: str
    model: Any

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        rows, sessions = self.model.objects.filter(pk__in=[o.pk for o in objs]), self.sessions_path
        paths = {"sessions, with their reports": sessions, "messages": f"{sessions}__messages"}
        counts = {name: rows.aggregate(n=Count(path))["n"] for name, path in paths.items()}
        return [f"{obj}, and all that belongs to it" for obj in objs], counts, set(), []


@admin.register(Instance)
class InstanceAdmin(CountsDeletions, ManagedAdmin[Instance]):
    sessions_path = "sessions"
    managers_path = "managers"
    list_display = ("name", "slug", "language", "voice_provider", "dashboard")
    list_filter = ("voice_provider",)
    search_fields = ("name", "slug")
    fieldsets = (
        (None, {"fields": ("name", "slug", "language")}),
        (
            "Listening",
            {
                "fields": (
                    "voice_provider",
                    "streams_on_phones_only",
                    "silence_ms",
                    "vocabulary",
                    "read_as",
                )
            },
        ),
        ("People and avatars", {"fields": ("members", "managers", "avatars")}),
        ("Privacy", {"fields": ("has_reports", "retention_days")}),
        ("Other sites", {"fields": ("allowed_origins",), "classes": ("collapse",)}),
    )
    filter_horizontal = ("members", "managers", "avatars")

    @admin.display
    def dashboard(self, instance: Instance) -> str:
        url = reverse("admin:telemetry_dashboard_change", args=[instance.pk])
        return format_html('<a href="{}">Latency and errors</a>', url)

    @admin.display
    def read_as(self, instance: Instance) -> str:
        return " · ".join(instance.hints()) or "No hints"

    def get_readonly_fields(self, request: HttpRequest, obj: Instance | None = None) -> list[str]:
        # Choosing among all avatars or staff would show those of other instances.
        return ["read_as", *([] if request.user.is_superuser else ["slug", "managers", "avatars"])]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Instance | None = None) -> bool:
        return request.user.is_superuser

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if not request.user.is_superuser:
            known = User.objects.filter(instances__in=self.get_queryset(request))
            kwargs["queryset"] = known.distinct()
        return super().formfield_for_manytomany(db_field, request, **kwargs)


@admin.register(ApiKey)
class ApiKeyAdmin(SuperusersOnly, admin.ModelAdmin[ApiKey]):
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


admin.site.unregister([User, Group])


@admin.register(User)
class OwnUserAdmin(SuperusersOnly, CountsDeletions, UserAdmin[User]):
    sessions_path = "coaching_sessions"


for model, base in (Group, GroupAdmin), (AccessAttempt, AccessAttemptAdmin):
    admin.site.register(model, type(base.__name__, (SuperusersOnly, base), {}))
