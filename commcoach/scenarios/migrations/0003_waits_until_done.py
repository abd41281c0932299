from typing import Any

from django.db import migrations, models


def preset_the_demos_pitch(apps: Any, schema_editor: Any) -> None:
    scenarios = apps.get_model("scenarios", "Scenario").objects
    pitches = scenarios.filter(slug="pitch", instance__slug__in=["demo", "demo-de"])
    pitches.update(waits_until_done=True)


class Migration(migrations.Migration):
    dependencies = [
        ("scenarios", "0002_retired_scenarios"),
    ]

    operations = [
        migrations.AddField(
            model_name="scenario",
            name="waits_until_done",
            field=models.BooleanField(
                default=False,
                help_text="For a pitch or a speech: the page starts with “I’ll say when I’m done” on.",
                verbose_name="waits until the user is done",
            ),
        ),
        migrations.RunPython(preset_the_demos_pitch, migrations.RunPython.noop),
    ]
