"""Real Redis Clusters and Sentinel sets on loopback."""

import json
from contextlib import ExitStack, contextmanager
from itertools import pairwise, product

import trustme
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tests.support.redis_server import RedisServer, free_port, wait_for

# Redis waits 5 s for more replicas before it sends the first its data.
_PROMPT = ("--repl-diskless-sync-delay", "0")


def tls_options(folder):
    """RedisServer's options for mutual TLS, and the query of a URL that meets them."""
    authority, ca, pair = trustme.CA(), folder / "ca.pem", folder / "pair.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
    files = ("--tls-cert-file", pair, "--tls-key-file", pair, "--tls-ca-cert-file", ca)
    return (*files, "--tls-replication", "yes", "--tls-cluster", "yes"), f"?ssl_ca_certs={ca}&ssl_certfile={pair}"


def _start(stack, folder, name, *options, **named):
    (folder / name).mkdir()
    return stack.enter_context(RedisServer(folder / name, *options, **named))


def _hosts(servers):
    return ",".join(f"127.0.0.1:{server.port}" for server in servers)


def _wait_for_replica(server):
    wait_for(lambda: server.run("INFO", "replication").get("master_link_status") == "up")


class Cluster:
    def __init__(self, primaries, replicas):
        self.primaries, self.replicas, self.url = primaries, replicas, f"redis+cluster://{_hosts(primaries)}"

    def owner(self, space):
        slots = self.primaries[0].run("CLUSTER", "SLOTS")
        [port] = [primary[1] for first, last, primary, *_ in slots if first <= key_slot(space.encode()) <= last]
        return next(server for server in self.primaries + self.replicas if server.port == port)

    def introduce(self, servers):
        """Has each tell all others of itself now. Gossip takes seconds."""
        for server, other in product(servers, self.primaries + self.replicas):
            if other is not server:
                server.run("CLUSTER", "MEET", "127.0.0.1", other.port, other.named["--cluster-port"])

    def wait_until_whole(self):
        servers = self.primaries + self.replicas
        wait_for(lambda: all(b"cluster_state:ok" in server.run("CLUSTER", "INFO") for server in servers))


@contextmanager
def cluster(folder, *options, replicated=False, node_timeout_ms=15_000):
    """Three primaries, and if `replicated` a replica of each."""
    with ExitStack() as stack:
        buses = [free_port() for _ in range(6 if replicated else 3)]
        common = ("--cluster-enabled", "yes", "--cluster-node-timeout", node_timeout_ms, *_PROMPT, *options)
        servers = [_start(stack, folder, f"node{bus}", "--cluster-port", bus, *common) for bus in buses]
        made = Cluster(servers[:3], servers[3:])
        edges = [REDIS_CLUSTER_HASH_SLOTS * third // 3 for third in range(4)]
        for epoch, (server, (first, end)) in enumerate(zip(made.primaries, pairwise(edges), strict=True), 1):
            server.run("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            server.run("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
        made.introduce(servers)
        made.wait_until_whole()
        for replica, primary in zip(made.replicas, made.primaries, strict=False):
            replica.run("CLUSTER", "REPLICATE", primary.run("CLUSTER", "MYID"))
        for replica in made.replicas:
            _wait_for_replica(replica)
        made.introduce(made.replicas)
        # Only a replica that the others know as one can win their votes.
        wait_for(lambda: all(s.run("CLUSTER", "NODES").count(b"slave") == len(made.replicas) for s in servers))
        yield made


class SentinelSet:
    def __init__(self, primary, replica, sentinels):
        self.primary, self.replica, self.sentinels = primary, replica, sentinels
        self.url = f"redis+sentinel://{_hosts(sentinels)}/legato"

    def wait_until_able_to_fail_over(self):
        def ready(sentinel):
            replicas = sentinel.run("SENTINEL SLAVES", "legato")
            peers = sentinel.run("SENTINEL MASTER", "legato")["num-other-sentinels"]
            return peers == len(self.sentinels) - 1 and [r["master-link-status"] for r in replicas] == ["ok"]

        wait_for(lambda: all(map(ready, self.sentinels)))


@contextmanager
def sentinel_set(folder, *options, password=None, sentinel_password=None, sentinels=3, down_after_ms=30_000):
    """A primary, its replica, and Sentinels that call it `legato`."""
    with ExitStack() as stack:
        common = (*options, *_PROMPT, *(("--requirepass", password, "--masterauth", password) if password else ()))
        primary = _start(stack, folder, "primary", *common)
        replica = _start(stack, folder, "replica", "--replicaof", "127.0.0.1", primary.port, *common)
        _wait_for_replica(replica)
        lines = [
            f"sentinel monitor legato 127.0.0.1 {primary.port} {sentinels // 2 + 1}",
            f"sentinel down-after-milliseconds legato {down_after_ms}",
            "sentinel failover-timeout legato 3000",
            *([f"sentinel auth-pass legato {json.dumps(password)}"] if password else []),
        ]
        own = (*options, *(("--requirepass", sentinel_password) if sentinel_password else ()))
        watching = [
            _start(stack, folder, f"sentinel{at}", *own, config="\n".join(lines), sentinel=True)
            for at in range(sentinels)
        ]
        yield SentinelSet(primary, replica, watching)
