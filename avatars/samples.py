"""What each backend makes of an avatar's voice, in words and as sound."""

from contextlib import aclosing
from dataclasses import replace

from avatars.models import Avatar
from voice.audio import to_wav
from voice.tts.backend import Backend
from voice.tts.synthesiser import Audio, Resolved, Utterance

SAMPLE_TEXTS = {
    "en": "Hello, I am your coach. Which conversation would you like to prepare for today?",
    "de": "Hallo, ich bin Ihr Coach. Auf welches Gespräch möchten Sie sich heute vorbereiten?",
}


def describe(avatar: Avatar, backend: str) -> str:
    if backend == "elevenlabs":
        voice = avatar.elevenlabs_voice_id or "in ELEVENLABS_VOICE_ID"
        return f"The ElevenLabs voice {voice}. ElevenLabs ignores the recording."
    if backend == "omnivoice":
        if avatar.voice().reference:
            return "A clone of the recording."
        return "A clone of this avatar's entry in voice_profiles.json, or else of the fallback."
    return "The embedded voice of the language, the same for all avatars."


async def sample(
    avatar: Avatar, backend: Backend, language: str
) -> tuple[bytes, dict[str, object]]:
    """A WAV file, and the backend's own account of the voice that it used."""
    utterance = Utterance(SAMPLE_TEXTS[language], language, avatar.voice())
    async with aclosing(replace(backend, waits_for_its_model=True).speak(utterance)) as speech:
        events = [event async for event in speech]
    audio = [event for event in events if isinstance(event, Audio)]
    details = next((event.details for event in events if isinstance(event, Resolved)), {})
    return to_wav(b"".join(chunk.pcm for chunk in audio), audio[0].rate), details
