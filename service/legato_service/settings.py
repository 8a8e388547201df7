"""What an operator can set. Each field is also a LEGATO_* variable."""

from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from legato.errors import InvalidArgumentError

DAY_S = 86_400.0


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LEGATO_", env_ignore_empty=True, frozen=True, allow_inf_nan=False)

    host: str = Field(default="127.0.0.1", min_length=1)
    # 0 picks a free one.
    port: int = Field(default=50051, ge=0, le=65_535)
    # Health alone, with no token or TLS, from the supervising process.
    probe_port: int | None = Field(default=None, ge=1, le=65_535)
    workers: int = Field(default=1, ge=1, le=256)
    pin_cores: bool = True
    # How long a call may queue before it is refused, rounded up to whole seconds.
    max_wait_s: float = Field(default=1.0, gt=0, le=3600)
    # Clients look for new replicas only when a connection ends. 0 keeps connections for ever.
    max_connection_age_s: float = Field(default=60.0, ge=0, le=7 * DAY_S)
    max_connection_age_grace_s: float = Field(default=30.0, gt=0, le=DAY_S)
    log_format: Literal["text", "json"] = "text"
    # A folder to serve whatever is published.
    model: Path | None = None

    # Holds the files `backend` and `admin`, with one token a line.
    tokens_dir: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    allow_unauthenticated: bool = False

    # It may hold a password.
    redis_url: str | None = Field(default=None, repr=False)
    redis_password: str | None = Field(default=None, repr=False)
    require_redis: bool = False
    # Start even on a Redis whose maxmemory-policy may evict profiles.
    allow_eviction: bool = False
    sqlite_path: Path = Field(default_factory=lambda: platformdirs.user_data_path("legato") / "legato.sqlite3")
    # Half of the 100 ms within which the main calls answer when the store hangs.
    lookup_timeout_s: float = Field(default=0.05, gt=0, le=60)
    write_timeout_s: float = Field(default=1.0, gt=0, le=600)
    # Calls that may use the store at once in a worker, not counting the lookups of predictions and plans.
    concurrent_writes: int = Field(default=8, ge=1, le=256)
    cached_users: int = Field(default=50_000, ge=0)

    unrated_retention_days: float = Field(default=1.0, gt=0, le=36_500)
    rated_retention_days: float = Field(default=90.0, gt=0, le=36_500)
    # An assumption: after this long with no stream, what was seen of a backend says little about it.
    backend_idle_s: float = Field(default=900.0, gt=0, le=365 * DAY_S)

    holdout_share: float = Field(default=0.0, ge=0, le=1)
    # Another salt draws another holdout group.
    holdout_salt: str = ""

    # On SIGTERM: how long to serve on while reporting NOT_SERVING, then how long calls in progress may take.
    drain_s: float = Field(default=1.0, ge=0, le=3600)
    grace_s: float = Field(default=5.0, ge=0, le=3600)

    @field_validator("model", "sqlite_path", "tokens_dir", "tls_cert", "tls_key", "tls_client_ca")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()


def load_settings(**given: Any) -> Settings:
    """The environment's settings, under those given that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        value = f", not {first['input']!r}" if Settings.model_fields[name].repr else ""
        raise InvalidArgumentError(f"{name} (LEGATO_{name.upper()}): {first['msg']}{value}") from None
