from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import AfterValidator, BeforeValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

PACKAGES = Path(__file__).resolve().parent.parent
_IS_CHECKOUT = (PACKAGES / "manage.py").exists() and (PACKAGES / "Makefile").exists()
HOME = PACKAGES if _IS_CHECKOUT else platformdirs.user_data_path("commcoach")
COMMAND = "manage.py" if _IS_CHECKOUT else "commcoach"


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


type CommaSeparated[T] = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split)]


def _for_a_header(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()  # One that was read from a file ends in a newline.
    if not (key.isascii() and key.isprintable()):
        raise ValueError("it holds an invisible or non-ASCII character, perhaps from pasting")
    return SecretStr(key)


def _is_no_file(folder: Path) -> Path:
    if any(path.is_file() for path in (folder.expanduser(), *folder.expanduser().parents)):
        raise ValueError("it should be a folder, not a file")
    return folder


Key = Annotated[SecretStr, AfterValidator(_for_a_header)]
Folder = Annotated[Path, AfterValidator(_is_no_file)]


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
        validate_by_name=True,
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            # pydantic's own text would show the value, which may be a secret.
            problems = (f"{str(p['loc'][0]).upper()}: {p['msg']}" for p in error.errors())
            raise InvalidSetting(f"Invalid setting {'; '.join(problems)}.") from None
        except SettingsError as error:
            field = str(error).split('"')[1]
            raise InvalidSetting(f"Invalid setting {field.upper()}: It should be JSON.") from None
        except UnicodeDecodeError:
            raise InvalidSetting("The file .env is not UTF-8. Save it as that.") from None


class DataConfig(Config):
    commcoach_data_dir: Path = HOME / "data"

    def data_dir(self) -> Path:
        folder = self.commcoach_data_dir.expanduser().resolve()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidSetting(f"Invalid setting COMMCOACH_DATA_DIR: {error}.") from None
        return folder
