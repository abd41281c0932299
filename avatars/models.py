from django.core.validators import RegexValidator
from django.db import models


class Avatar(models.Model):
    avatar_id = models.SlugField("avatar id", unique=True, max_length=64)
    name = models.CharField(max_length=100)
    persona = models.TextField(
        blank=True, help_text="Who the coach is and how they talk, addressed to the model."
    )
    voice_clone_path = models.FileField("reference recording", upload_to="voices", blank=True)
    voice_clone_text = models.TextField(
        "reference transcript", blank=True, help_text="Exactly what the recording says."
    )
    elevenlabs_voice_id = models.CharField(
        "ElevenLabs voice id",
        max_length=64,
        blank=True,
        validators=[RegexValidator(r"\A[A-Za-z0-9_-]{1,64}\Z")],
    )

    class Meta:
        ordering = ("name", "avatar_id")

    def __str__(self) -> str:
        return self.name
