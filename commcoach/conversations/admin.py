from django.contrib import admin
from django.http import HttpRequest

from commcoach.conversations.models import Message, Session
from commcoach.instances.managers import ManagedAdmin


class MessageInline(admin.TabularInline[Message, Session]):
    model = Message
    fields = readonly_fields = ("created_at", "role", "text")
    extra = max_num = 0


@admin.register(Session)
class SessionAdmin(ManagedAdmin[Session]):
    managers_path = "instance__managers"
    list_display = ("id", "instance", "user", "avatar", "language", "created_at")
    list_filter = (("instance", admin.RelatedOnlyFieldListFilter),)
    list_select_related = ("instance", "user", "avatar")
    search_fields = ("=id", "user__username")
    ordering = ("-created_at",)
    readonly_fields = ("instance", "user", "avatar", "scenario", "language", "created_at")
    inlines = (MessageInline,)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Message)
class MessageAdmin(ManagedAdmin[Message]):
    managers_path = "session__instance__managers"
    list_display = ("key", "session_id", "role", "created_at")
    list_filter = ("role",)
    ordering = ("-id",)
    readonly_fields = ("session", "key", "role", "language", "created_at")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
