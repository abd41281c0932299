"""The language model's one interface, and what it is told."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from voice.jobs.client import Loading
from voice.languages import english_name

DEFAULT_PERSONA = "You are a warm, practical communication coach."


class Line(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Prompt:
    persona: str
    language: str
    history: list[Line]
    """Oldest first, and ending with the user."""
    can_wait: bool = False

    def chat(self, budget: int, size: Callable[[str], int] = len) -> list[Line]:
        """The instructions, what the user just said, and as much before it as the budget allows."""
        *earlier, question = _alternating(self.history)
        kept = [question]
        budget -= size(question["content"])
        for line in reversed(earlier):
            if (budget := budget - size(line["content"])) < 0:
                break
            kept.append(line)
        if kept[-1]["role"] == "assistant":
            kept.pop()
        return [Line(role="system", content=self._instructions()), *reversed(kept)]

    def _instructions(self) -> str:
        return (
            f"{self.persona.strip() or DEFAULT_PERSONA}\n\n"
            f"This is a spoken conversation. Answer in {english_name(self.language)}, "
            "in two or three short sentences, without lists or formatting."
        )


class Coach(Protocol):
    writes_slowly: bool
    """Then its first clause is spoken without waiting for the sentence, at a cost in intonation."""

    def answer(self, prompt: Prompt) -> AsyncGenerator[str | Loading]:
        """Yields the answer bit by bit, or raises `Failure`. Closing the generator stops it."""


def _alternating(history: Sequence[Line]) -> list[Line]:
    """A pause does not end an answer, and many chat templates refuse two lines from one side."""
    merged: list[Line] = []
    for line in history:
        if merged and merged[-1]["role"] == line["role"]:
            merged[-1]["content"] += f" {line['content']}"
        else:
            merged.append(line.copy())
    return merged
