"""The Deployment's command and variables, as a process on loopback."""

import json
import subprocess

import httpx

from tests.deploy import manifests
from tests.deploy.pod import HOST, LEGATO, SECRETS
from tests.proxy.providers import CHAT
from tests.support.redis_server import free_port, require


def test_the_pod_passes_its_probes_and_records_answers(upstream, start_service, tmp_path):
    require("kubectl")
    folder, port = manifests.K8S / "proxy", free_port()
    [template] = [each["spec"]["template"] for each in manifests.build(folder) if each["kind"] == "Deployment"]
    [container] = template["spec"]["containers"]
    manifests.mount(folder, template["spec"], SECRETS, tmp_path)
    variables = manifests.variables(folder, container, SECRETS)
    assert int(variables["LEGATO_PROXY_PORT"]) == container["ports"][0]["containerPort"]
    stopping_s = float(variables["LEGATO_DRAIN_S"]) + float(variables["LEGATO_PROXY_GRACE_S"])
    assert stopping_s < template["spec"]["terminationGracePeriodSeconds"]
    tokens = f"{tmp_path}{variables['LEGATO_TOKENS_DIR']}"
    service = start_service(tokens_dir=tokens)
    variables |= {"LEGATO_HOST": "127.0.0.1", "LEGATO_PROXY_PORT": str(port), "LEGATO_TOKENS_DIR": tokens}
    variables |= {"LEGATO_PROXY_UPSTREAM": upstream.url, "LEGATO_TARGET": service.address, "LEGATO_DRAIN_S": "0"}
    paths = [container[probe]["httpGet"]["path"] for probe in ("readinessProbe", "livenessProbe")]
    paths.append(template["metadata"]["annotations"]["prometheus.io/path"])

    with (
        subprocess.Popen([*LEGATO, *container["args"]], env=HOST | variables, stderr=subprocess.PIPE) as pod,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as caller,
    ):
        try:
            assert str(port) in json.loads(pod.stderr.readline())["message"]
            assert [caller.get(path).status_code for path in paths] == [200] * 3
            caller.headers.update({"Host": "legato-proxy.legato", "X-Legato-Token": "b" * 32})
            upstream.play(CHAT.stream(["Hi."]))
            answer_id = caller.post(CHAT.path, json=CHAT.body).headers["X-Legato-Answer-Id"]
            caller.post("/legato/feedback", json={"answer_id": answer_id, "verdict": "like"})
        finally:
            pod.terminate()
        assert pod.wait(60) == 0
    [record] = service.engine.store.answers.rated()
    assert (record.verdict, record.features["tokens"]) == ("like", 3 / 4)
