"""Redis Cluster: each slot's primary, and the redirects while slots move.

Replication is asynchronous, so a write counts only once the primary's live replicas have it too.
"""

import time
from typing import Any

import redis
from redis.crc import key_slot
from redis.exceptions import AskError, MovedError, TryAgainError

from legato.errors import UnavailableError
from legato_service.store.redis_node import Node, unavailable
from legato_service.store.redis_topology import DiscoveredTopology, Shard, UnconfirmedError, send, send_together
from legato_service.store.redis_url import Address, RedisUrl

# A slot of a few hundred small keys moves in about this long.
_MOVING_WAIT_S = 0.02
# MOVED to the slot's owner, ASK to its next owner, and the command itself.
_HOPS = 3


class Cluster(DiscoveredTopology):
    def __init__(self, url: RedisUrl, timeouts_s: tuple[float, float]) -> None:
        self.description = f"Redis Cluster at {', '.join(map(str, url.addresses))}"
        # For each primary, how many replicas the cluster has not given up on.
        self._replicas: dict[Address, int] = {}
        super().__init__(url, timeouts_s)

    def execute(self, key: str, *command: Any, quick: bool = False) -> Any:
        slot, deadline = key_slot(key.encode()), time.monotonic() + self._timeouts_s[1]
        while True:
            try:
                return self._follow_redirects(self._owner(slot, quick), command, quick)
            except TryAgainError:
                if quick or time.monotonic() > deadline:
                    raise
                time.sleep(_MOVING_WAIT_S)

    def _follow_redirects(self, node: Node, command: tuple[Any, ...], quick: bool) -> Any:
        asking = False
        for _ in range(_HOPS):
            try:
                return self._send(node, command, quick, asking)
            except AskError as redirect:
                node = self._node(Address(redirect.host or node.address.host, redirect.port))
                asking = not isinstance(redirect, MovedError)
        raise TryAgainError("too many redirects")

    def _send(self, node: Node, command: tuple[Any, ...], quick: bool, asking: bool) -> Any:
        listed = 0 if quick else self._replicas.get(node.address, 0)
        if not listed:
            return send(node, command, quick, asking=asking)
        if node.address in self._in_doubt:
            raise UnconfirmedError
        # A primary knows at once that a replica has died, and the cluster only after its node timeout.
        replicas = listed
        if role := self._role(node):
            replicas = min(listed, len(role[2])) if role[0] == b"master" else 0
        return self._send_confirmed(node, command, replicas, asking=asking)

    def _seeds(self) -> list[Address]:
        # The URL's names are never forgotten: they still lead to a cluster all of whose addresses have changed.
        return list(dict.fromkeys([*self._url.addresses, *(shard.primary for shard in self._shards)]))

    def _ask(self, seed: Address) -> list[Shard]:
        try:
            info, slots = send_together(self._node(seed).slow, [("CLUSTER", "INFO"), ("CLUSTER", "SLOTS")])
        except redis.RedisError as error:
            if "cluster support disabled" in str(error):
                raise UnavailableError("store: Redis is not a cluster, so its URL must not have +cluster") from None
            raise unavailable(error) from None
        # A node that is cut off from the majority says this, and its layout may be old.
        if b"cluster_state:ok" not in info:
            raise UnavailableError("store: Redis Cluster is down")
        layout = {
            Shard(first, last, Address(host.decode() if host else seed.host, port)): len(replicas)
            for first, last, (host, port, *_), *replicas in slots
        }
        self._replicas, self._in_doubt = {shard.primary: count for shard, count in layout.items()}, set()
        return sorted(layout)
