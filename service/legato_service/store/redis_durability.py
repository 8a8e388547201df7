"""What a Redis may lose, and how to lose less. It reads INFO, since managed services often disable CONFIG."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import redis

from legato_service.store.base import Durability


def durability_of(primaries: Iterable[redis.Redis]) -> Durability:
    try:
        infos: list[Any] = [primary.info() for primary in primaries]
    except redis.ResponseError:
        return Durability(("Redis denies INFO, so check its persistence and maxmemory-policy yourself.",))
    policies = (str(info.get("maxmemory_policy")) for info in infos)
    return Durability(
        notes=tuple(dict.fromkeys(note for info in infos for note in _notes(info))),
        unsafe_eviction=next((policy for policy in policies if policy.startswith("allkeys-")), None),
    )


def start_snapshot(primary: redis.Redis) -> bool:
    """False if it must be tried again. A Redis that takes no snapshots is never made to write its data to disk."""
    try:
        info: Any = primary.info("persistence")
        if not info.get("aof_enabled") and primary.config_get("save").get("save"):
            primary.bgsave(schedule=True)
    except redis.ResponseError as error:
        # A snapshot that is under way holds older data. Managed services deny these commands.
        return "in progress" not in str(error)
    return True


def _notes(info: Mapping[str, Any]) -> Iterator[str]:
    if "aof_enabled" not in info:
        yield "Redis does not say whether it persists its data, so a crash of it may lose everything."
    elif info["aof_enabled"]:
        yield "A crash of Redis would lose about the last second of writes (append-only file, at its default fsync)."
    else:
        yield (
            "A crash of Redis would undo every write and erasure since its last snapshot, or lose everything if it "
            "takes none. Set appendonly yes to keep them."
        )
    if str(policy := info.get("maxmemory_policy")).startswith("volatile-"):
        yield f"When full, Redis will evict answers and feedback, but no profiles (maxmemory-policy {policy})."
