"""What all HTTP bodies and socket messages have in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

ClientId = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,128}$")]
"""An id that the client chooses: printable ASCII without spaces."""

Milliseconds = Annotated[float, Field(ge=0, le=2**31 - 1)]
"""A browser's clock gives fractions."""


class Wire(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True
    )

    def payload(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


TEXT = {"type": "string"}
BINARY = {"type": "string", "format": "binary"}


def answers_with(schema: dict[str, str], *media_types: str) -> dict[str, Any]:
    """A route's `openapi_extra`, for a body that is not JSON."""
    return {"responses": {200: {"content": {kind: {"schema": schema} for kind in media_types}}}}
