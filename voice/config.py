from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

T = TypeVar("T")


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


CommaSeparated = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split)]


class InvalidSetting(Exception):
    pass


class Config(BaseSettings):
    """Typed settings from the environment and `.env`. Each feature declares its own."""

    model_config = SettingsConfigDict(
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            # pydantic's own text would show the value, which may be a secret.
            problems = (f"{str(p['loc'][0]).upper()}: {p['msg']}" for p in error.errors())
            raise InvalidSetting(f"Invalid setting {'; '.join(problems)}.") from None
        except SettingsError as error:
            raise InvalidSetting(f"Invalid setting: {error}.") from None
