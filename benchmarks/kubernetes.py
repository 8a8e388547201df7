"""Applies the manifests to a real Kubernetes control plane on loopback, under the restricted Pod Security level.

    scripts/tools.sh kubectl kube-apiserver etcd
    PATH="$PWD/.tools/bin:$PATH" .venv/bin/python -m benchmarks.kubernetes

A Deployment that breaks the level is only warned about, so the real controllers run too, and must get their pods
admitted. There is no node, so no pod starts.
"""

import json
import secrets
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import trustme

from tests.deploy.manifests import BUNDLED, EXTERNAL, K8S
from tests.support.redis_server import free_port, wait_for

CONTROLLERS = "deployment,replicaset,statefulset,serviceaccount,disruption"


@contextmanager
def daemon(folder, program, options):
    with (folder / f"{program}.log").open("w") as log:
        arguments = [f"--{name}={value}" for name, value in options.items()]
        with subprocess.Popen([program, *arguments], stdout=log, stderr=log) as process:
            try:
                yield
            finally:
                process.kill()


@contextmanager
def control_plane(folder):
    """Gives a function that runs kubectl against it, and against nothing else."""
    authority, token, port = trustme.CA(), secrets.token_hex(), free_port()
    pair, config = folder / "pair.pem", folder / "kubeconfig"
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))

    def kubectl(*arguments, check=True):
        command = ["kubectl", f"--kubeconfig={config}", f"--cache-dir={folder}/cache", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    kubectl(
        "config",
        "set-cluster",
        "here",
        f"--server=https://127.0.0.1:{port}",
        f"--certificate-authority={folder}/ca.pem",
    )
    kubectl("config", "set-credentials", "admin", f"--token={token}")
    kubectl("config", "set-context", "here", "--cluster=here", "--user=admin", "--namespace=legato")
    kubectl("config", "use-context", "here")
    etcd_options = {
        "data-dir": folder / "etcd",
        "listen-client-urls": etcd,
        "advertise-client-urls": etcd,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    api_options = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": pair,
        "tls-private-key-file": pair,
        "token-auth-file": folder / "tokens",
        "authorization-mode": "RBAC",
        "service-account-issuer": f"https://127.0.0.1:{port}",
        "service-account-key-file": pair,
        "service-account-signing-key-file": pair,
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    controller_options = {"kubeconfig": config, "controllers": CONTROLLERS, "secure-port": 0, "leader-elect": "false"}
    with ExitStack() as stack:
        stack.enter_context(daemon(folder, "etcd", etcd_options))
        stack.enter_context(daemon(folder, "kube-apiserver", api_options))
        wait_for(lambda: kubectl("get", "--raw=/readyz", check=False).returncode == 0, 120)
        stack.enter_context(daemon(folder, "kube-controller-manager", controller_options))
        yield kubectl


def check(kubectl, manifests, workloads):
    def items(kind, *arguments):
        return json.loads(kubectl("get", kind, "-o", "json", *arguments).stdout)["items"]

    strictly = ("--validate=strict", "--warnings-as-errors")
    applied = (
        kubectl("apply", "-k", manifests, *strictly).stdout
        + kubectl("apply", "-k", K8S / "monitoring", *strictly).stdout
    )
    wait_for(lambda: {pod["spec"]["containers"][0]["name"] for pod in items("pods")} == workloads, 60)
    selectors = [service["spec"]["selector"] for service in items("services")]
    selectors += [policy["spec"]["podSelector"]["matchLabels"] for policy in items("networkpolicies")]
    for selector in selectors:
        assert items("pods", "-l", ",".join(map("=".join, selector.items()))), f"no pod matches {selector}"
    wait_for(lambda: items("poddisruptionbudgets")[0]["status"]["expectedPods"] > 0, 60)
    # The level is really enforced.
    refusal = kubectl("run", "unrestricted", "--image=legato", "--dry-run=server", check=False)
    assert refusal.returncode != 0
    assert 'violates PodSecurity "restricted' in refusal.stderr
    version = json.loads(kubectl("get", "--raw=/version").stdout)["gitVersion"]
    print(
        f"{manifests.relative_to(K8S.parent)}: Kubernetes {version} took {len(applied.splitlines())} objects", end=" "
    )
    print(f"with no warning, admitted the pods of {' and '.join(sorted(workloads))}, and refused an unrestricted one")


def main():
    for manifests, workloads in ((BUNDLED, {"legato", "redis"}), (EXTERNAL, {"legato"})):
        with tempfile.TemporaryDirectory() as folder, control_plane(Path(folder)) as kubectl:
            check(kubectl, manifests, workloads)


if __name__ == "__main__":
    main()
