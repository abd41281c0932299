from django.db import models

from commcoach.instances.models import Instance


class Tally(models.Model):
    """How often something took so long, on one day. It names no user, and outlives sessions."""

    instance = models.ForeignKey(Instance, models.CASCADE, related_name="tallies")
    day = models.DateField()
    device = models.CharField(max_length=20)
    measure = models.CharField(max_length=40)
    label = models.CharField(max_length=40)
    milliseconds = models.PositiveIntegerField(help_text="Rounded up to two digits.")
    count = models.PositiveBigIntegerField()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("instance", "day", "device", "measure", "label", "milliseconds"),
                name="tally_key",
            ),
        )

    def __str__(self) -> str:
        return f"{self.measure} on {self.day}"


class Dashboard(Instance):
    """An instance, as the admin's list of dashboards shows it."""

    class Meta:
        proxy = True
