from typing import Any

from django.db import migrations, models


def mark_interrupted(apps: Any, schema_editor: Any) -> None:
    messages = apps.get_model("conversations", "Message").objects
    messages.filter(written_by__outcome="interrupted").update(cut_short="interrupted")


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0005_retired_scenarios"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="reply",
            name="is_speaking",
        ),
        migrations.AddField(
            model_name="message",
            name="cut_short",
            field=models.CharField(
                blank=True,
                choices=[("interrupted", "Interrupted"), ("broken_off", "Broken Off")],
                editable=False,
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="reply",
            name="audio_ms",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="reply",
            name="played_ms",
            field=models.PositiveIntegerField(help_text="If it was interrupted.", null=True),
        ),
        migrations.AddField(
            model_name="reply",
            name="sentences",
            field=models.JSONField(
                default=list,
                help_text="For each, where its audio starts (ms) and where its text ends.",
            ),
        ),
        migrations.AddField(
            model_name="reply",
            name="speaking_since",
            field=models.DateTimeField(help_text="When its audio began.", null=True),
        ),
        migrations.RunPython(mark_interrupted, migrations.RunPython.noop),
    ]
