"""The Deployment's container as a process on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

import legato
from legato.values import Feedback, Profile
from tests.deploy import manifests
from tests.deploy.manifests import BUNDLED, K8S
from tests.support.redis_server import RedisServer, free_port, wait_for
from tests.support.service_inputs import DELIVERY, STALLING, stream

# With the newline that `echo` or an editor leaves.
SECRETS = {
    "legato-redis": {"password": "s3cret 'pass\"word\n"},
    "legato-tokens": {"backend": "b" * 32 + "\n", "admin": "a" * 32 + "\n"},
}
PASSWORD = SECRETS["legato-redis"]["password"].strip()
LEGATO = [Path(sys.executable).with_name("legato")]
HOST = {name: value for name, value in os.environ.items() if not name.startswith(("LEGATO_", "OTEL_"))}
_PORTS = ("LEGATO_PORT", "LEGATO_PROBE_PORT", "OTEL_EXPORTER_PROMETHEUS_PORT")


class Pod:
    """Its variables are the container's but for hosts and ports, and `ports` maps the manifest's to those."""

    def __init__(self, container, variables):
        self.container = container
        self.ports = {int(variables[name]): free_port() for name in _PORTS}
        self.variables = variables | {name: str(self.ports[int(variables[name])]) for name in _PORTS}
        self.variables |= dict.fromkeys(("LEGATO_HOST", "OTEL_EXPORTER_PROMETHEUS_HOST"), "127.0.0.1")

    def address(self, port_name):
        [port] = [port["containerPort"] for port in self.container["ports"] if port["name"] == port_name]
        return f"127.0.0.1:{self.ports[port]}"

    def passes(self, probe_name):
        probe = self.container[probe_name]["grpc"]
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(f"127.0.0.1:{self.ports[probe['port']]}", options) as channel:
            request = health_pb2.HealthCheckRequest(service=probe.get("service", ""))
            try:
                answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=10)
            except grpc.RpcError:
                return False
        return answer.status == health_pb2.HealthCheckResponse.SERVING

    def client(self, role="admin"):
        token = role and SECRETS["legato-tokens"][role].strip()
        return legato.Client(self.address("grpc"), token=token, timeout_s=60)

    @contextmanager
    def running(self, command, environment, **popen):
        """From when its startup probe passes."""
        with subprocess.Popen(
            [*command, *self.container["args"]], env=environment | self.variables, **popen
        ) as process:
            try:
                wait_for(lambda: process.poll() is not None or self.passes("startupProbe"), 180)
                assert process.poll() is None, "the container exited"
                yield process
            finally:
                process.terminate()


def pod_of(folder, root, redis_url, *, patient=True):
    """The pod with its volumes under `root`. Unless `patient`, it has the timeouts that a loaded machine misses."""
    secrets = SECRETS | {"legato-redis": SECRETS["legato-redis"] | {"url": redis_url}}
    spec = manifests.pod_spec(folder, "legato")
    manifests.mount(folder, spec, secrets, root)
    pod = Pod(spec["containers"][0], manifests.variables(folder, spec["containers"][0], secrets))
    pod.variables |= {"LEGATO_TOKENS_DIR": f"{root}{pod.variables['LEGATO_TOKENS_DIR']}", "LEGATO_DRAIN_S": "0"}
    if patient:
        pod.variables |= {"LEGATO_LOOKUP_TIMEOUT_S": "10", "LEGATO_WRITE_TIMEOUT_S": "10"}
    if folder == BUNDLED:
        pod.variables["LEGATO_REDIS_URL"] = redis_url
    return pod


def call_everything(client):
    """Returns the last prediction."""
    client.update_profile("u", Profile(mbti="INTJ"))
    plan = client.recommend_pacing(user_id="u", backend="b", latency=STALLING, so_far=stream(stalls=1)).plan
    client.record_answer(user_id="u", answer_id="a", backend="b", arrived=stream(stalls=2), shown=stream(), plan=plan)
    client.submit_feedback(user_id="u", answer_id="a", feedback=Feedback(overall=1))
    client.batch_predict(tokens=[9, 90], tokens_per_s=[9, 30])
    client.predict(timeline=stream(stalls=1), explain=True)
    return client.predict(user_id="u", delivery=DELIVERY)


def manifests_redis(folder):
    """A Redis with the StatefulSet's redis.conf."""
    return RedisServer(
        folder, "--requirepass", PASSWORD, config=(K8S / "redis" / "redis.conf").read_text().replace("dir /data", "")
    )
