"""One primary, which Redis Sentinels name.

In a planned failover the old primary takes writes for a second or more after its replica was promoted, and all of them
are lost. So a write counts only once every replica that could be promoted has it too.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from legato.errors import UnavailableError
from legato_service.store.redis_node import Node, unavailable
from legato_service.store.redis_topology import DiscoveredTopology, Shard, UnconfirmedError, send
from legato_service.store.redis_url import Address, RedisUrl


class Sentinel(DiscoveredTopology):
    def __init__(self, url: RedisUrl, timeouts_s: tuple[float, float]) -> None:
        self.description = f"Redis {url.name!r} by the Sentinels at {', '.join(map(str, url.addresses))}"
        self._primary: Address | None = None
        # All that have been seen to follow this primary, and how many of them must confirm a write.
        self._followers: set[Address] = set()
        self._confirmations = 0
        super().__init__(url, timeouts_s)

    def execute(self, key: str, *command: Any, quick: bool = False) -> Any:
        node, confirmations = self._owner(0, quick), self._confirmations
        if not quick and (node.address in self._in_doubt or node.address != self._primary):
            raise UnconfirmedError
        if quick or not confirmations:
            return send(node, command, quick)
        return self._send_confirmed(node, command, confirmations)

    def _in_use(self) -> set[Address]:
        return super()._in_use() | self._followers

    def _ask(self, seed: Address) -> list[Shard]:
        try:
            primary = self._query(seed, "SENTINEL MASTERS").get(self._url.name)
            if primary is None:
                raise UnavailableError(f"store: Redis Sentinel knows no primary named {self._url.name!r}")
            replicas = self._query(seed, "SENTINEL SLAVES", self._url.name)
        except redis.RedisError as error:
            raise unavailable(error, "Redis Sentinel") from None
        # A Sentinel that is cut off from the rest says this of a primary that has long been replaced.
        if primary["is_sdown"]:
            raise UnavailableError("store: Redis Sentinel finds the primary down")
        address = Address(primary["ip"], primary["port"])
        eligible = [Address(r["ip"], r["port"]) for r in replicas if r["slave-priority"] and not r["is_sdown"]]
        self._count_replicas(address, eligible)
        return [Shard(0, REDIS_CLUSTER_HASH_SLOTS - 1, address)]

    def _count_replicas(self, primary: Address, replicas: list[Address]) -> None:
        """Asks them directly: Sentinels take seconds to notice that one has died or been promoted."""
        following, leading = set(), set()
        for replica in replicas:
            with suppress(redis.RedisError):
                try:
                    role = self._role(self._node(replica))
                except redis.ConnectionError:
                    # A promotion disconnects all clients, and must not be taken for a death.
                    role = self._role(self._node(replica))
                if role and role[0] == b"master":
                    leading.add(replica)
                elif role is None or role[3] == b"connected":
                    following.add(replica)
        self._followers = following | (self._followers & set(replicas) if primary == self._primary else set())
        # A former primary also claims to lead until it is told otherwise, but it never followed this one.
        promoted = leading & self._followers
        self._in_doubt = {primary} if promoted else set()
        self._primary, self._confirmations = primary, len(following | promoted)

    def _query(self, seed: Address, *command: str) -> Any:
        if seed not in self._nodes:
            self._connect(seed, self._url.sentinel_credentials)
        try:
            return send(self._nodes[seed], command, quick=False)
        except redis.AuthenticationError:
            # Sentinels are commonly either open, and then refuse any password, or share that of their primary.
            shared = {name: self._url.options.get(name) for name in ("username", "password")}
            self._connect(seed, self._url.sentinel_credentials or shared)
            return send(self._nodes[seed], command, quick=False)

    def _connect(self, seed: Address, credentials: Mapping[str, str | None]) -> None:
        options = {**self._url.options, "db": 0, "username": None, "password": None, **credentials}
        self._nodes[seed] = Node(seed, options, self._timeouts_s)
