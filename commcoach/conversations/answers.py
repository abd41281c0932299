"""The user's messages that no reply separates are one answer."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from commcoach.conversations.models import Role


class Said(Protocol):
    @property
    def role(self) -> str: ...

    @property
    def text(self) -> str: ...


def answers_in[T: Said](messages: Iterable[T]) -> list[list[T]]:
    """Each of the user's answers, and each of the coach's messages by itself."""
    runs: list[list[T]] = []
    for message in messages:
        if runs and runs[-1][-1].role == message.role == Role.USER:
            runs[-1].append(message)
        else:
            runs.append([message])
    return runs


def text_of(run: Sequence[Said]) -> str:
    return " ".join(message.text for message in run)
