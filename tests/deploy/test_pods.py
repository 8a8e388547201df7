"""The containers' own commands and variables, as processes on loopback."""

import json
import os
import re
import signal
import subprocess

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from legato.errors import UnauthenticatedError, UnavailableError
from legato.values import Profile
from legato_service.settings import Settings
from legato_service.store import open_store
from tests.deploy import manifests
from tests.deploy.manifests import BUNDLED, EXTERNAL, K8S
from tests.deploy.pod import HOST, LEGATO, PASSWORD, SECRETS, call_everything, manifests_redis, pod_of
from tests.deploy.test_alerts import RULES, promtool
from tests.support.redis_load import Load
from tests.support.redis_server import free_port, require, wait_for
from tests.support.service_inputs import DELIVERY

PANELS = json.loads((K8S / "monitoring" / "dashboard.json").read_text())["panels"]
QUERIES = [re.sub(r"\$__\w+", "5m", target["expr"]) for panel in PANELS for target in panel["targets"]]


@pytest.fixture(autouse=True)
def _kustomize():
    require("kubectl")


def unexported_names(pod):
    """The metrics and labels in the dashboard and the rules that the pod's /metrics lacks."""
    text = httpx.get(f"http://{pod.address('metrics')}/metrics", trust_env=False, timeout=30).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    exported = {name for sample in samples for name in (sample.name, *sample.labels)}
    exported |= {f'{name}="{value}"' for sample in samples for name, value in sample.labels.items()}
    used = " ".join([*QUERIES, *(rule["expr"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"])])
    names = set(re.findall(r"\b(?:legato|rpc|db)_\w+", used)) | set(re.findall(r'\b(?:legato|db)_\w+="\w+"', used))
    assert len(names) > 15
    return names - exported


def test_the_deployment_serves_and_exports_all_that_is_watched(service, tmp_path):
    # `service` has filled the kernels' cache.
    with manifests_redis(tmp_path) as redis, (tmp_path / "log").open("w") as log:
        pod = pod_of(BUNDLED, tmp_path, redis.url)
        with pod.running(LEGATO, HOST, stdout=log, stderr=log) as process, pod.client() as client:
            assert call_everything(client).profile_source == "stored"
            with pod.client(role=None) as stranger, pytest.raises(UnauthenticatedError):
                stranger.predict(delivery=DELIVERY)
            # As by `kubectl exec`, which skips the entrypoint, so numba would have nowhere to keep its cache.
            switch = ["mode", "off", "--token-file", f"{pod.variables['LEGATO_TOKENS_DIR']}/admin"]
            inside = HOST | pod.variables | {"LEGATO_TARGET": pod.address("grpc"), "PYTHONPROFILEIMPORTTIME": "1"}
            imports = subprocess.run([*LEGATO, *switch], env=inside, capture_output=True, check=True).stderr
            assert (client.get_mode(), b"numba" in imports) == ("off", False)
            redis.kill()
            wait_for(lambda: client.predict(user_id="v", delivery=DELIVERY).store_unavailable)
            with pytest.raises(UnavailableError):
                client.update_profile("u", Profile())
            assert pod.passes("readinessProbe")
            assert pod.passes("livenessProbe")
            wait_for(lambda: "legato_fallbacks_total" not in unexported_names(pod))
            assert unexported_names(pod) == set()
    assert process.returncode == 0
    assert "s3cret" not in (tmp_path / "log").read_text()


def test_acknowledged_writes_outlive_kill_9_of_the_service_and_of_redis(service, tmp_path):
    with manifests_redis(tmp_path) as redis:
        pod = pod_of(EXTERNAL, tmp_path, redis.url)
        with (
            pod.running(LEGATO, HOST, start_new_session=True) as process,
            pod.client() as client,
            Load(client, calls_per_s=5, writes_per_s=50) as load,
        ):
            wait_for(lambda: len(load.acknowledged) >= 30)
            os.killpg(process.pid, signal.SIGKILL)
            redis.kill()
        assert redis.start()
        with open_store(
            Settings(redis_url=redis.url, redis_password=PASSWORD, lookup_timeout_s=10, write_timeout_s=10)
        ) as store:
            assert load.lost(store) == []


def test_a_pod_with_no_redis_url_does_not_start(tmp_path):
    pod = pod_of(EXTERNAL, tmp_path, "")
    environment = HOST | pod.variables | {"LEGATO_SQLITE_PATH": str(tmp_path / "store")}
    done = subprocess.run(
        [*LEGATO, *pod.container["args"]], env=environment, capture_output=True, text=True, timeout=90
    )
    assert done.returncode != 0
    assert "LEGATO_REDIS_URL" in done.stderr
    assert not (tmp_path / "store").exists()


def test_the_stateful_sets_command_starts_a_redis_that_its_probes_find(tmp_path):
    require("redis-server")
    spec, port = manifests.pod_spec(BUNDLED, "legato-redis"), free_port()
    [container] = spec["containers"]
    manifests.mount(BUNDLED, spec, SECRETS, tmp_path)
    config = tmp_path / "etc/redis/redis.conf"
    config.write_text(config.read_text().replace("/data", f"{tmp_path}/data") + f"bind 127.0.0.1\nport {port}\n")
    environment = HOST | manifests.variables(BUNDLED, container, SECRETS)

    def here(command):
        return [
            word.replace("/etc/redis", str(config.parent)).replace("6379", str(port)) if "redis" in word else word
            for word in command
        ]

    def passes(probe):
        return subprocess.run(here(container[probe]["exec"]["command"]), env=environment).returncode == 0

    assert (passes("readinessProbe"), passes("livenessProbe")) == (False, False)
    with subprocess.Popen(here(container["command"]), env=environment) as process:
        try:
            wait_for(lambda: passes("readinessProbe"))
            assert passes("livenessProbe")
            settings = Settings(redis_url=f"redis://127.0.0.1:{port}", write_timeout_s=10)
            with open_store(settings) as store, pytest.raises(UnavailableError, match="password"):
                store.users.get("u")
            with open_store(settings.model_copy(update={"redis_password": environment["PASSWORD"]})) as store:
                assert store.users.get("u") is None
        finally:
            process.terminate()


@pytest.mark.parametrize("folder", [BUNDLED, EXTERNAL], ids=["bundled", "external"])
def test_the_settings_are_known_and_hold_no_secret(folder):
    spec = manifests.pod_spec(folder, "legato")
    variables = manifests.config_map(folder, spec["containers"][0]["envFrom"][0]["configMapRef"]["name"])
    # The service ignores a variable that it does not know.
    assert {name[7:].lower() for name in variables if name.startswith("LEGATO_")} <= set(Settings.model_fields)
    assert spec["terminationGracePeriodSeconds"] > int(variables["LEGATO_DRAIN_S"]) + int(variables["LEGATO_GRACE_S"])
    assert spec["enableServiceLinks"] is False
    assert "Secret" not in {each["kind"] for each in manifests.build(folder)}


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")
