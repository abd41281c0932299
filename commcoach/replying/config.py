from pydantic import PositiveInt

from voice.config import Config


class ReplyLimits(Config):
    commcoach_max_text_chars: PositiveInt = 10_000
    commcoach_max_upload_seconds: PositiveInt = 3600


limits = ReplyLimits()
