from django.db import models

from commcoach.conversations.models import Session


class Review(models.Model):
    """The coach's feedback on a session. It is the speaker's alone, so it has no admin."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="review")
    basis = models.CharField(max_length=64, help_text="A digest of the messages and criteria.")
    feedback = models.JSONField(null=True)
    problem = models.TextField(blank=True)
    lease_until = models.DateTimeField()

    def __str__(self) -> str:
        return f"Review {self.pk}"
