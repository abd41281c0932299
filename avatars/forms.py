import secrets
from typing import Any

from django import forms
from django.core.files.base import ContentFile
from django.utils import timezone

from avatars.models import Avatar
from avatars.recordings import LONGEST_SECONDS, SHORTEST_SECONDS, Upload
from voice.failure import Failure


class AvatarForm(forms.ModelForm[Avatar]):
    """The admin sets `upload` and `confirmed_by` for each request."""

    upload: Upload | Failure | None = None
    confirmed_by = ""
    proposed_a_transcript = False

    recording = forms.FileField(
        required=False,
        widget=forms.FileInput(attrs={"accept": "audio/*,video/webm,video/mp4"}),
        help_text=f"{SHORTEST_SECONDS} to {LONGEST_SECONDS} seconds of one person speaking.",
    )
    speaker_agreed = forms.BooleanField(
        required=False, label="The speaker has agreed to have their voice cloned"
    )
    remove_recording = forms.BooleanField(required=False)

    class Meta:
        model = Avatar
        fields = ("name", "avatar_id", "persona", "elevenlabs_voice_id", "voice_clone_text")
        widgets = {"voice_clone_text": forms.Textarea(attrs={"rows": 3, "cols": 80})}

    def clean(self) -> dict[str, Any]:
        super().clean()
        data = self.cleaned_data
        if isinstance(self.upload, Failure):
            self.add_error("recording", self.upload.message)
        elif self.upload:
            if not data.get("speaker_agreed"):
                self.add_error("speaker_agreed", "Confirm this, and choose the file again.")
            # The old recording's transcript would be read aloud by the clone.
            if "voice_clone_text" not in self.changed_data or not data.get("voice_clone_text"):
                data["voice_clone_text"] = self.upload.heard
                self.proposed_a_transcript = True
        elif data.get("remove_recording"):
            data["voice_clone_text"] = ""
        elif self.instance.voice_clone_path and not data.get("voice_clone_text"):
            self.add_error("voice_clone_text", "A recording needs its transcript.")
        return data

    def save(self, commit: bool = True) -> Avatar:
        if isinstance(self.upload, Upload):
            name = f"{self.instance.avatar_id}-{secrets.token_hex(4)}.wav"
            self.instance.voice_clone_path = ContentFile(self.upload.wav, name)
            when = f"{timezone.now():%Y-%m-%d %H:%M} UTC"
            self.instance.consent = f"Confirmed by {self.confirmed_by} on {when}"
        elif self.cleaned_data["remove_recording"]:
            self.instance.voice_clone_path = self.instance.consent = ""
        return super().save(commit)
