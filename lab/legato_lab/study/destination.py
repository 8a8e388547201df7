"""Where a study's ratings go: a running service, or the store of the service that the site starts."""

import re
from typing import Any, Self

import msgspec

from legato_service.settings import Settings, load_settings

_MASK = "***"
# In a Redis URL: before the @, or as an option.
_PASSWORD = re.compile(r"(//[^:/@]*:)[^/]+(?=@)|(password=)[^&]+")


class Destination(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One of the first three fields is set."""

    target: str = ""
    redis_url: str = ""
    sqlite_path: str = ""
    # The TLS and token options for connecting to it. They hold paths, not secrets.
    access: dict[str, str | bool] = {}

    def __str__(self) -> str:
        if self.target:
            return f"the service at {self.target}"
        return f"Redis at {self.without_password().redis_url}" if self.redis_url else f"SQLite at {self.sqlite_path}"

    @property
    def lacks_password(self) -> bool:
        return _MASK in self.redis_url

    def without_password(self) -> Self:
        return msgspec.structs.replace(self, redis_url=_PASSWORD.sub(rf"\1\2{_MASK}", self.redis_url.strip()))

    def settings(self, **others: Any) -> Settings:
        return load_settings(redis_url=self.redis_url, sqlite_path=self.sqlite_path or None, **others)
