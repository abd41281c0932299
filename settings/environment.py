import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import dj_database_url
from dotenv.parser import parse_stream
from filelock import FileLock
from pydantic import Field, SecretStr, field_validator
from redis.asyncio import ConnectionPool

from voice.config import CommaSeparated, DataConfig, InvalidSetting, Key

HostName = Annotated[str, Field(pattern=r"^(\*|[\w.-]+|\[[0-9a-fA-F:]+\])$")]
"""Without a scheme or port, which would never match."""


def _check_lines(dotenv: Path) -> None:
    """python-dotenv would skip a line that it cannot read, and the default would apply."""
    with dotenv.open(encoding="utf-8-sig") as file:
        for line in parse_stream(file):
            if line.error:
                # Anything but a name may be a secret that has slipped onto a line of its own.
                name = re.match(r"\s*(?:export )?([A-Z_]+)\b", line.original.string)
                which = name[1] if name else f"at line {line.original.line}"
                raise InvalidSetting(f"Invalid setting {which}: .env takes NAME=value, one a line.")


class Environment(DataConfig):
    commcoach_secret_key: SecretStr | None = None
    commcoach_debug: bool = False
    commcoach_host: str = Field(
        "127.0.0.1", pattern=r"^([\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*)$"
    )
    commcoach_allowed_hosts: CommaSeparated[HostName] = ()
    commcoach_https: bool = False
    commcoach_log_format: Literal["text", "json"] = "text"
    commcoach_metrics_token: Key = SecretStr("")
    port: int = Field(8000, ge=0, le=65535)
    database_url: str = Field("", pattern=r"^(|(postgres|postgresql|sqlite)://.*)$")
    redis_url: str = Field("", pattern=r"^(|(redis|rediss|unix)://.*)$")

    def __init__(self, **values: Any) -> None:
        # Every command reads these settings first, so one check serves all the others.
        if (name := self.model_config["env_file"]) and Path(str(name)).is_file():
            with suppress(UnicodeDecodeError):  # `Config` explains that one.
                _check_lines(Path(str(name)))
        super().__init__(**values)

    @field_validator("database_url", "redis_url")
    @classmethod
    def _is_readable(cls, url: str) -> str:
        try:
            if url.startswith(("redis", "unix")):
                ConnectionPool.from_url(url).make_connection()  # type: ignore[no-untyped-call]
            elif url and not dj_database_url.parse(url)["NAME"]:
                raise ValueError
        except ValueError, TypeError:  # Their text could quote the password.
            advice = "check its port, database and options, and percent-encode its password"
            raise ValueError(advice) from None
        return url

    def secret_key(self) -> str:
        if self.commcoach_secret_key:
            return self.commcoach_secret_key.get_secret_value()
        file = self.data_dir() / "secret_key"
        with FileLock(f"{file}.lock"):  # Servers that start together must agree on one key.
            if not file.exists() or not file.stat().st_size:
                file.touch(mode=0o600)
                file.write_text(secrets.token_urlsafe(50))
            return file.read_text().strip()

    def database(self, threads: int) -> dict[str, Any]:
        database: dict[str, Any] = {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": self.data_dir() / "commcoach.sqlite3",
        }
        if self.database_url:
            database = dict(dj_database_url.parse(self.database_url))
        options = database.setdefault("OPTIONS", {})
        if "sqlite" in database["ENGINE"]:
            # IMMEDIATE makes a second writer wait its turn instead of failing at once.
            options |= {"transaction_mode": "IMMEDIATE", "timeout": 10}
            options["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON"
            database["CONN_MAX_AGE"] = None
        else:
            options["pool"] = {"min_size": 1, "max_size": threads + 8, "timeout": 10}
            database["CONN_HEALTH_CHECKS"] = True
        return database

    def channel_layer(self) -> dict[str, Any]:
        # Past its capacity a channel drops messages, and one channel serves a whole process.
        limits = {"capacity": 100_000, "expiry": 120, "group_expiry": 3600}
        if not self.redis_url:
            return {"BACKEND": "voice.jobs.layers.MemoryLayer", "CONFIG": limits}
        host = {
            "address": self.redis_url,
            # The default would make an idle receive raise. `Bus` times its own sends.
            "socket_timeout": None,
            "socket_keepalive": True,
            "max_connections": 10_000,
        }
        config = {"hosts": [host], "prefix": "commcoach", **limits}
        return {"BACKEND": "voice.jobs.layers.RedisLayer", "CONFIG": config}
