import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import commcoach.instances.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("avatars", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=100)),
                (
                    "prefix",
                    models.CharField(editable=False, max_length=12, verbose_name="starts with"),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_keys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
            },
        ),
        migrations.CreateModel(
            name="Instance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=64, unique=True, verbose_name="instance id")),
                ("name", models.CharField(max_length=100)),
                (
                    "language",
                    models.CharField(
                        default="en",
                        help_text="The default for new sessions: a tag such as en or de-CH.",
                        max_length=35,
                        validators=[commcoach.instances.models.validate_language],
                    ),
                ),
                (
                    "voice_provider",
                    models.CharField(
                        choices=[
                            ("browserSpeech", "browserSpeech: the browser's own recognition"),
                            ("streamedStt", "streamedStt: audio is streamed to this server"),
                        ],
                        default="browserSpeech",
                        help_text="The flag commcoachVoiceProvider. Open pages follow it within seconds.",
                        max_length=20,
                    ),
                ),
                (
                    "streams_on_phones_only",
                    models.BooleanField(
                        default=False,
                        help_text="With streamedStt, other browsers still use their own recognition.",
                    ),
                ),
                (
                    "allowed_origins",
                    models.TextField(
                        blank=True,
                        help_text="Sites whose pages may use session tokens, one a line: https://app.example.com",
                        validators=[commcoach.instances.models.validate_origins],
                    ),
                ),
                (
                    "silence_ms",
                    models.PositiveIntegerField(
                        default=600,
                        validators=[
                            django.core.validators.MinValueValidator(200),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="silence that ends a turn (ms)",
                    ),
                ),
                (
                    "avatars",
                    models.ManyToManyField(
                        blank=True, related_name="instances", to="avatars.avatar"
                    ),
                ),
                (
                    "managers",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Staff users who see this instance, and its conversations, in the admin.",
                        limit_choices_to={"is_staff": True},
                        related_name="managed_instances",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "members",
                    models.ManyToManyField(
                        blank=True, related_name="instances", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ("slug",),
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                ("amount", models.PositiveIntegerField(default=0)),
                ("until", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "name"), name="usage_name")
                ],
            },
        ),
    ]
