from pathlib import Path

from django.core.files.storage import FileSystemStorage
from django.core.validators import RegexValidator
from django.db import models

from voice.tts.config import TtsConfig
from voice.tts.synthesiser import ELEVENLABS_VOICE_ID, Reference, Voice


def voices_storage() -> FileSystemStorage:
    return FileSystemStorage(TtsConfig().voices_dir())


class Avatar(models.Model):
    avatar_id = models.SlugField("avatar id", unique=True, max_length=64)
    name = models.CharField(max_length=100)
    persona = models.TextField(
        blank=True, help_text="Who the coach is and how they talk, addressed to the model."
    )
    voice_clone_path = models.FileField("stored recording", storage=voices_storage, blank=True)
    voice_clone_text = models.TextField(
        "transcript",
        blank=True,
        max_length=2000,
        help_text="Exactly what the recording says. Leave it to have one proposed.",
    )
    consent = models.CharField(
        max_length=250,
        blank=True,
        editable=False,
        help_text="Who confirmed, and when, that the speaker agreed to cloning.",
    )
    elevenlabs_voice_id = models.CharField(
        "ElevenLabs voice id",
        max_length=64,
        blank=True,
        validators=[RegexValidator(ELEVENLABS_VOICE_ID)],
    )

    class Meta:
        ordering = ("name", "avatar_id")

    def __str__(self) -> str:
        return self.name

    def voice(self) -> Voice:
        reference = None
        if self.voice_clone_path and self.voice_clone_text:
            reference = Reference(self.voice_clone_text, Path(self.voice_clone_path.path))
        return Voice(self.avatar_id, self.elevenlabs_voice_id, reference)
