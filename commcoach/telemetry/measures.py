"""What the server measures about streams and replies, and whom a measurement belongs to."""

from prometheus_client import Gauge
from structlog.contextvars import bind_contextvars, get_contextvars

from commcoach.instances.models import Instance
from voice.telemetry import Count, Timing

STREAMS_OPENED = Count("streams_opened", "Sockets that opened a stream.", "device")
RECONNECTS = Count("reconnects", "Of those, the ones that resumed a stream.", "device")
STREAMS_CLOSED = Count("streams_closed", "Streams that ended or were refused.", "reason")
STREAMS_OPEN = Gauge("commcoach_streams_open", "Streams that this server works on now.")
FIRST_INTERIM = Timing("first_interim", "From the start of speech to its first text.", "device")
FINAL = Timing("final", "From the end of speech to its final.", "device")
SEGMENT_LENGTH = Timing("segment_length", "From a turn's first word to its last.", "device")
FIRST_AUDIO = Timing("first_reply_audio", "From a message to its reply's first audio.", "backend")
REPLIES = Count("replies", "Replies that ended.", "outcome")

# An Android or iOS browser also says Mobi and Mozilla, so the order matters.
_DEVICES = {
    "iPhone": "iOS",
    "iPad": "iOS",
    "Android": "Android",
    "Mobi": "other phone",
    "Mozilla": "desktop",
}


def attribute_to(instance: Instance, user_agent: str) -> None:
    """Marks the measurements and log lines of this task, and of the tasks that it starts."""
    device = next((kind for mark, kind in _DEVICES.items() if mark in user_agent), "program")
    bind_contextvars(instance=instance.slug, device=device)


def device() -> str:
    return str(get_contextvars().get("device", "program"))
