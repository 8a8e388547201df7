"""The manifests as kustomize builds them, and what a kubelet would hand their containers."""

import subprocess
from functools import cache
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
K8S = ROOT / "k8s"
BUNDLED, EXTERNAL = K8S, K8S / "overlays" / "external-redis"


@cache
def build(folder):
    return list(yaml.safe_load_all(subprocess.check_output(["kubectl", "kustomize", folder])))


def pod_spec(folder, name):
    [workload] = [
        each
        for each in build(folder)
        if each["kind"] in ("Deployment", "StatefulSet") and each["metadata"]["name"] == name
    ]
    return workload["spec"]["template"]["spec"]


def config_map(folder, name):
    [data] = [each["data"] for each in build(folder) if (each["kind"], each["metadata"]["name"]) == ("ConfigMap", name)]
    return data


def variables(folder, container, secrets):
    """`secrets` holds each Secret's keys and values. One that is needed and missing is a KeyError."""
    found = {}
    for source in container.get("envFrom", ()):
        found |= config_map(folder, source["configMapRef"]["name"])
    for variable in container.get("env", ()):
        source = variable["valueFrom"]["secretKeyRef"]
        if not source.get("optional") or source["key"] in secrets[source["name"]]:
            found[variable["name"]] = secrets[source["name"]][source["key"]]
    return found


def mount(folder, pod, secrets, root):
    """Writes the pod's volumes under `root`, and returns the paths of those that it may write to."""
    volumes, writable = {volume["name"]: volume for volume in pod["volumes"]}, []
    for each in pod["containers"][0]["volumeMounts"]:
        path, volume = root / each["mountPath"].lstrip("/"), volumes.get(each["name"], {})
        path.mkdir(parents=True, exist_ok=True)
        files = config_map(folder, volume["configMap"]["name"]) if "configMap" in volume else {}
        if (secret := volume.get("secret")) and (secret["secretName"] in secrets or not secret.get("optional")):
            files = secrets[secret["secretName"]]
        for name, text in files.items():
            (path / name).write_text(text)
        if not each.get("readOnly"):
            writable.append(path)
    return writable
