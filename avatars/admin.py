from django.contrib import admin

from avatars.models import Avatar


@admin.register(Avatar)
class AvatarAdmin(admin.ModelAdmin[Avatar]):
    list_display = ("name", "avatar_id", "elevenlabs_voice_id")
    search_fields = ("name", "avatar_id")
    prepopulated_fields = {"avatar_id": ("name",)}
