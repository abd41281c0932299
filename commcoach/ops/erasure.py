"""What mentions a deleted row without a foreign key, and so escapes the database's cascade."""

from typing import Any

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db.models.signals import post_delete
from django.dispatch import receiver


@receiver(post_delete, sender=User)
def forget_user(instance: User, **kwargs: Any) -> None:
    for model in AccessAttempt, AccessFailureLog, AccessLog:
        model.objects.filter(username=instance.username).delete()
    # The admin's history keeps who deleted something and when, but not the name.
    kind = ContentType.objects.get_for_model(User)
    LogEntry.objects.filter(content_type=kind, object_id=str(instance.pk)).update(
        object_repr="a deleted user"
    )
