"""One primary, which Redis Sentinels name."""

from collections.abc import Mapping
from typing import Any

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from legato.errors import UnavailableError
from legato_service.store.redis_node import Node, unavailable
from legato_service.store.redis_topology import Shard, Surveyed, send
from legato_service.store.redis_url import Address, RedisUrl


class Sentinel(Surveyed):
    def __init__(self, url: RedisUrl, timeouts_s: tuple[float, float]) -> None:
        self.description = f"Redis {url.name!r} by the Sentinels at {', '.join(map(str, url.addresses))}"
        self._sentinels: dict[Address, Node] = {}
        super().__init__(url, timeouts_s)

    def execute(self, key: str, *command: Any, quick: bool = False) -> Any:
        return send(self._owner(0, quick), command, quick)

    def _guides(self) -> list[Address]:
        return list(self._url.addresses)

    def _ask(self, guide: Address) -> list[Shard]:
        try:
            primary = self._monitored(guide).get(self._url.name)
        except redis.RedisError as error:
            raise unavailable(error, "Redis Sentinel") from None
        if primary is None:
            raise UnavailableError(f"store: Redis Sentinel knows no primary named {self._url.name!r}")
        # A Sentinel that is cut off from the rest says this of a primary that has long been replaced.
        if primary["is_sdown"]:
            raise UnavailableError("store: Redis Sentinel finds the primary down")
        return [Shard(0, REDIS_CLUSTER_HASH_SLOTS - 1, Address(primary["ip"], primary["port"]))]

    def _monitored(self, guide: Address) -> Any:
        if guide not in self._sentinels:
            self._connect(guide, self._url.sentinel_credentials)
        try:
            return self._sentinels[guide].patient.execute_command("SENTINEL MASTERS")  # type: ignore[no-untyped-call]
        except redis.AuthenticationError:
            # Sentinels are commonly either open, and then refuse any password, or share that of their primary.
            shared = {name: self._url.options.get(name) for name in ("username", "password")}
            self._connect(guide, self._url.sentinel_credentials or shared)
            return self._sentinels[guide].patient.execute_command("SENTINEL MASTERS")  # type: ignore[no-untyped-call]

    def _connect(self, guide: Address, credentials: Mapping[str, str | None]) -> None:
        options = {**self._url.options, "db": 0, "username": None, "password": None, **credentials}
        self._sentinels[guide] = Node(guide, options, self._timeouts_s)

    def _disconnect(self) -> None:
        super()._disconnect()
        for node in self._sentinels.values():
            node.close()
