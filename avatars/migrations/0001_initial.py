import django.core.validators
from django.db import migrations, models

import avatars.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Avatar",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "avatar_id",
                    models.SlugField(max_length=64, unique=True, verbose_name="avatar id"),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "persona",
                    models.TextField(
                        blank=True,
                        help_text="Who the coach is and how they talk, addressed to the model.",
                    ),
                ),
                (
                    "voice_clone_path",
                    models.FileField(
                        blank=True,
                        storage=avatars.models.voices_storage,
                        upload_to="",
                        verbose_name="stored recording",
                    ),
                ),
                (
                    "voice_clone_text",
                    models.TextField(
                        blank=True,
                        help_text="Exactly what the recording says. Leave it to have one proposed.",
                        max_length=2000,
                        verbose_name="transcript",
                    ),
                ),
                (
                    "consent",
                    models.CharField(
                        blank=True,
                        editable=False,
                        help_text="Who confirmed, and when, that the speaker agreed to cloning.",
                        max_length=250,
                    ),
                ),
                (
                    "elevenlabs_voice_id",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator("\\A[A-Za-z0-9_-]{1,64}\\Z")
                        ],
                        verbose_name="ElevenLabs voice id",
                    ),
                ),
            ],
            options={
                "ordering": ("name", "avatar_id"),
            },
        ),
    ]
