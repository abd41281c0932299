import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import commcoach.conversations.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("avatars", "0001_initial"),
        ("instances", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=commcoach.conversations.models.new_key,
                        editable=False,
                        help_text="The id that clients see.",
                        max_length=128,
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("user", "User"), ("assistant", "Assistant")], max_length=10
                    ),
                ),
                ("text", models.TextField()),
                ("language", models.CharField(max_length=8)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("language", models.CharField(max_length=35)),
                ("voice_output", models.BooleanField(default=True)),
                (
                    "floor_until",
                    models.DateTimeField(
                        editable=False,
                        help_text="The user is speaking, so replies wait until then.",
                        null=True,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, editable=False
                    ),
                ),
                (
                    "avatar",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="avatars.avatar",
                    ),
                ),
                (
                    "instance",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sessions",
                        to="instances.instance",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="coaching_sessions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("key", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("is_aloud", models.BooleanField(default=True)),
                ("lease_until", models.DateTimeField()),
                (
                    "is_speaking",
                    models.BooleanField(default=False, help_text="Its audio has begun."),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("complete", "Complete"),
                            ("superseded", "Superseded"),
                            ("interrupted", "Interrupted"),
                            ("failed", "Failed"),
                        ],
                        max_length=12,
                    ),
                ),
                ("error_code", models.CharField(blank=True, max_length=40)),
                ("error_message", models.TextField(blank=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "answer",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="written_by",
                        to="conversations.message",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="conversations.message",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="conversations.session",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "replies",
                "ordering": ("id",),
            },
        ),
        migrations.AddField(
            model_name="message",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="conversations.session",
            ),
        ),
        migrations.CreateModel(
            name="Stream",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="The client's `streamId`, if it chose one.", max_length=128
                    ),
                ),
                ("epoch", models.PositiveIntegerField(default=0)),
                ("lease_until", models.DateTimeField(db_index=True)),
                ("is_speaking", models.BooleanField(default=True)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="streams",
                        to="conversations.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "next_seq",
                    models.PositiveBigIntegerField(
                        help_text="The chunk in which the turn's audio ends."
                    ),
                ),
                (
                    "next_offset",
                    models.PositiveIntegerField(help_text="Bytes of that chunk that it covers."),
                ),
                ("confidence", models.FloatField()),
                (
                    "speech",
                    models.JSONField(
                        help_text="Start and end of each stretch, in ms into the socket's audio."
                    ),
                ),
                ("loudness", models.FloatField(help_text="dBFS")),
                ("first_interim_ms", models.PositiveIntegerField(null=True)),
                ("final_ms", models.PositiveIntegerField()),
                (
                    "posted_as",
                    models.CharField(
                        blank=True,
                        help_text="The id of the post that repeated this final.",
                        max_length=128,
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turn",
                        to="conversations.message",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="conversations.stream",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["user", "instance", "-created_at"], name="past_sessions"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("session", "key"), name="message_key"),
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.UniqueConstraint(fields=("session", "key"), name="stream_key"),
        ),
    ]
