from typing import Literal, Self

from commcoach.conversations.models import CutShort, Message
from commcoach.wire import Wire


class MessageOut(Wire):
    """A message as clients see it. A mark that does not apply is left out."""

    id: str
    role: str
    text: str
    interrupted: Literal[True] | None = None
    broken_off: Literal[True] | None = None

    @classmethod
    def about(cls, message: Message) -> Self:
        return cls(
            id=message.key,
            role=message.role,
            text=message.text,
            interrupted=message.cut_short == CutShort.INTERRUPTED or None,
            broken_off=message.cut_short == CutShort.BROKEN_OFF or None,
        )
