from collections.abc import Iterable, Mapping
from typing import Any


class Failure(Exception):
    """Something a client may be told: a code from the protocol and a sentence naming the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def explain_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's first complaint as a sentence."""
    error = next(iter(errors))
    field = f"{error['loc'][-1]}: " if error["loc"] else ""
    return f"{field}{error['msg'][:200]}."
