"""Finds the Redis process that holds a key: the only one, the Sentinels' primary, or a cluster's shard.

Calls use the last known layout, and only a background thread asks for a new one. redis-py's own Sentinel and
RedisCluster clients ask on the caller's thread, at a timeout for each node, and the latter sleeps 250 ms while the
cluster is down: neither fits in a 50 ms lookup. A command is sent again only when Redis said that it did not run.
"""

import logging
import math
import threading
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from legato.errors import UnavailableError
from legato_service.store.redis_node import Node, denied_command
from legato_service.store.redis_url import Address, RedisUrl

log = logging.getLogger(__name__)

# Adds little to the seconds that a failover takes, at a few small commands each time.
_DISCOVER_EVERY_S = 0.25


class UnconfirmedError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("store: Redis is failing over, or a replica is behind")


class Topology(Protocol):
    description: str

    def execute(self, key: str, *command: Any, quick: bool = False) -> Any:
        """Runs a command whose keys all share the slot of `key`."""

    def primaries(self) -> Iterator[redis.Redis]:
        """Between them they hold each key once. Raises at the end if keys moved meanwhile."""

    def close(self) -> None: ...


class Standalone:
    def __init__(self, url: RedisUrl, timeouts_s: tuple[float, float]) -> None:
        self.description = f"Redis at {url.addresses[0]}"
        self._new_node = partial(Node, url.addresses[0], url.options, timeouts_s)
        self._node = self._new_node()

    def execute(self, key: str, *command: Any, quick: bool = False) -> Any:
        node = self._node
        try:
            return send(node, command, quick)
        except redis.ResponseError as error:
            # Inside a script, Redis 6 gives this as a plain error.
            if not (isinstance(error, redis.ReadOnlyError) or "READONLY" in str(error)):
                raise
        # After a failover the address leads to the new primary, but open connections stay on the old one.
        if self._node is node:
            self._node = self._new_node()
            node.close()
        return send(self._node, command, quick)

    def primaries(self) -> Iterator[redis.Redis]:
        yield self._node.slow

    def close(self) -> None:
        self._node.close()


class Shard(NamedTuple):
    first_slot: int
    last_slot: int
    primary: Address


class DiscoveredTopology(ABC):
    """Follows a layout that can change. While no seed node answers, the last known layout stays in use."""

    def __init__(self, url: RedisUrl, timeouts_s: tuple[float, float]) -> None:
        self._url, self._timeouts_s = url, timeouts_s
        # For replicas to confirm a write. Short, because writes that wait hold threads which predictions need.
        self._wait_ms = math.ceil(1000 * min(2 * timeouts_s[0], timeouts_s[1] / 2))
        self._shards: list[Shard] = []
        self._nodes: dict[Address, Node] = {}
        self._denied: set[str] = set()
        # Primaries whose writes are refused at once. Each discovery decides this anew.
        self._in_doubt: set[Address] = set()
        self._last_seed: Address | None = None
        self._failure = "store: Redis did not answer"
        self._discovering, self._tried, self._closing = threading.Lock(), threading.Event(), threading.Event()
        threading.Thread(target=self._follow, name="legato-redis-layout", daemon=True).start()

    def _seeds(self) -> list[Address]:
        """The nodes to ask for the layout."""
        return list(self._url.addresses)

    @abstractmethod
    def _ask(self, seed: Address) -> list[Shard]:
        """The layout in the order of its slots, or UnavailableError."""

    def primaries(self) -> Iterator[redis.Redis]:
        shards = self._discover()
        if sum(shard.last_slot - shard.first_slot + 1 for shard in shards) != REDIS_CLUSTER_HASH_SLOTS:
            raise UnavailableError("store: Redis Cluster has slots that no node serves")
        for address in dict.fromkeys(shard.primary for shard in shards):
            yield self._node(address).slow
        if self._discover() != shards:
            raise UnavailableError("store: Redis failed over or moved keys while they were being listed; try again")

    def close(self) -> None:
        self._closing.set()

    def _owner(self, slot: int, quick: bool) -> Node:
        if not self._shards:
            self._tried.wait(self._timeouts_s[0] if quick else None)
        if not (shards := self._shards):
            raise UnavailableError(self._failure)
        # If no shard holds the slot, the next one is asked, and refuses or redirects.
        at = bisect_left(shards, slot, hi=len(shards) - 1, key=lambda shard: shard.last_slot)
        return self._node(shards[at].primary)

    def _node(self, address: Address) -> Node:
        node = self._nodes.get(address)
        return node or self._nodes.setdefault(address, Node(address, self._url.options, self._timeouts_s))

    def _send_confirmed(self, node: Node, command: tuple[Any, ...], replicas: int, *, asking: bool = False) -> Any:
        """Raises UnconfirmedError unless that many replicas have what the command wrote.

        Reads wait too: a retried write may find its value already stored, and then sends only that read.
        """
        if "WAIT" in self._denied:
            return send(node, command, quick=False, asking=asking)
        commands = [*[("ASKING",)] * asking, command, ("WAIT", replicas, self._wait_ms)]
        *_, reply, confirmed = send_together(node.slow, commands)
        if isinstance(confirmed, Exception):
            self._do_without("WAIT", confirmed, "a failover may lose the last writes")
        elif confirmed < replicas:
            self._in_doubt.add(node.address)
            raise UnconfirmedError
        return reply

    def _role(self, node: Node) -> Any:
        """The reply to ROLE, or None where it is denied."""
        if "ROLE" not in self._denied:
            try:
                return send(node, ("ROLE",), quick=False)
            except redis.ResponseError as error:
                self._do_without("ROLE", error, "writes fail for some seconds after a replica dies")
        return None

    def _do_without(self, command: str, error: Exception, consequence: str) -> None:
        """Stops using a command that Redis denies, as some managed services do. Any other error is raised."""
        if denied_command(error) != command:
            raise error
        self._denied.add(command)
        log.warning("Redis does not allow the command %s, so %s.", command, consequence)

    def _follow(self) -> None:
        while not self._closing.is_set():
            try:
                with suppress(UnavailableError):
                    self._discover()
            except Exception:
                log.exception("Reading Redis's layout failed, and will be tried again.")
            self._tried.set()
            self._closing.wait(_DISCOVER_EVERY_S)
        for node in list(self._nodes.values()):
            node.close()

    def _discover(self) -> list[Shard]:
        with self._discovering:
            # Whoever answered last goes first, so that a dead seed costs one timeout and not one each time.
            for seed in sorted(self._seeds(), key=lambda seed: seed != self._last_seed):
                try:
                    shards = self._ask(seed)
                except UnavailableError as error:
                    self._failure = str(error)
                    continue
                self._adopt(shards)
                self._last_seed = seed
                return shards
        raise UnavailableError(self._failure)

    def _adopt(self, shards: list[Shard]) -> None:
        before, after = ({shard.primary for shard in layout} for layout in (self._shards, shards))
        self._shards = shards
        if before and after != before:
            log.info("Redis's writes now go to %s.", ", ".join(map(str, sorted(after))))
        for address in set(self._nodes) - self._in_use():
            self._nodes.pop(address).close()

    def _in_use(self) -> set[Address]:
        return {*self._seeds(), *(shard.primary for shard in self._shards)}


def send(node: Node, command: tuple[Any, ...], quick: bool, *, asking: bool = False) -> Any:
    if (quick or command[0] == "MGET") and not asking:
        return node.look_up(command, quick)
    client: Any = node.quick if quick else node.slow
    return send_together(client, [("ASKING",), command])[-1] if asking else client.execute_command(*command)


def send_together(client: Any, commands: list[tuple[Any, ...]]) -> list[Any]:
    """In one round trip, on one connection. An error in reply to WAIT is returned, and any other is raised."""
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    replies: list[Any] = pipeline.execute(raise_on_error=False)
    for command, reply in zip(commands, replies, strict=True):
        if isinstance(reply, Exception) and command[0] != "WAIT":
            raise reply
    return replies
