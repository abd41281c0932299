from pydantic import PositiveFloat

from voice.config import Config


class StreamLimits(Config):
    commcoach_max_backlog_seconds: PositiveFloat = 300
    commcoach_idle_seconds: PositiveFloat = 600


limits = StreamLimits()
