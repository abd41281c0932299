import secrets
import tomllib
from importlib import resources
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand
from django.db import transaction

from avatars.models import Avatar
from commcoach.instances.models import Instance, VoiceProvider
from voice.config import COMMAND

PERSONA = (
    "You are a warm, practical communication coach. You help the user prepare for a "
    "conversation that matters to them. Give one concrete tip, then ask one question."
)
EXAMPLES = resources.files("commcoach.scenarios") / "examples.toml"
LOGIN_ADVICE = f"Log in as demo. If need be: {COMMAND} changepassword demo"
INSTANCES = (("demo", "Demo (English)", "en"), ("demo-de", "Demo (Deutsch)", "de"))


class Command(BaseCommand):
    help = "Creates what is missing of the demo: instances, scenarios, an avatar, an admin user."

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        user = User.objects.filter(username="demo").first()
        if is_new_user := user is None:
            password = secrets.token_urlsafe(12)
            user = User.objects.create_superuser("demo", password=password)
        assert user is not None
        avatar, _ = Avatar.objects.get_or_create(
            avatar_id="demo", defaults={"name": "Coach", "persona": PERSONA}
        )
        for slug, name, language in INSTANCES:
            flag = VoiceProvider.STREAMED_STT
            instance, is_new = Instance.objects.get_or_create(
                slug=slug, defaults={"name": name, "language": language, "voice_provider": flag}
            )
            # What an operator has changed since stays changed.
            if is_new:
                instance.avatars.add(avatar)
                for key, fields in tomllib.loads(EXAMPLES.read_text("utf-8"))[language].items():
                    instance.scenarios.create(slug=key, language=language, **fields)
            if is_new or is_new_user:
                instance.members.add(user)
        if is_new_user:
            self.stdout.write(f"Username: demo\nPassword: {password}\nNote it: it is shown once.")
        else:
            self.stdout.write(LOGIN_ADVICE)
