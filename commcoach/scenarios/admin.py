from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from commcoach.instances.managers import ManagedAdmin
from commcoach.instances.models import Instance
from commcoach.scenarios.models import Scenario


@admin.register(Scenario)
class ScenarioAdmin(ManagedAdmin[Scenario]):
    managers_path = "instance__managers"
    fields = (
        "instance",
        "title",
        "slug",
        "language",
        "briefing",
        "role",
        "opening_line",
        "criteria",
        "waits_until_done",
        "is_offered",
    )
    list_display = ("title", "instance", "language", "is_offered")
    list_filter = (("instance", admin.RelatedOnlyFieldListFilter),)
    prepopulated_fields = {"slug": ("title",)}
    save_as = True

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if not request.user.is_superuser:
            kwargs["queryset"] = Instance.objects.filter(managers=request.user.pk)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)
