"""Follows the Dockerfile with no container engine, and times the start as the Deployment would run it.

    sudo debootstrap --variant=minbase bookworm /var/tmp/bookworm
    sudo .venv/bin/python -m benchmarks.image /var/tmp/bookworm /var/tmp/image

Each stage is a copy of that Debian, and each RUN runs in it under chroot. The result starts as the pod's user, on a
read-only root, with only the pod's volumes writable. Needs Linux, root, kubectl and redis-server.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.deploy import manifests
from tests.deploy.pod import PASSWORD, SECRETS, Pod, call_everything
from tests.support.redis_server import RedisServer

TARGET_S = 5.0
NODES = {"this CPU": {}, "as if it had no AVX2": {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}}


@dataclass
class Stage:
    root: Path
    environment: dict = field(default_factory=dict)
    user: str = "0:0"
    entrypoint: list = field(default_factory=list)

    def command(self, *mounts, user="0:0"):
        """What to put before a command to run it in here. The mounts end with the command."""
        root = shlex.quote(str(self.root))
        steps = [
            *mounts,
            f"mount -t proc proc {root}/proc",
            f'exec {shutil.which("chroot")} --userspec={user} {root} "$@"',
        ]
        return [shutil.which("unshare"), "--mount", "sh", "-ec", "\n".join(steps), "sh"]


def copy(source, destination):
    subprocess.run(["cp", "-aT", source, destination], check=True)


def copy_context(destination):
    """.dockerignore is `*`, then what to keep, then what to drop from that."""
    _, *patterns = (line for line in (manifests.ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#")
    for pattern in patterns:
        if pattern.startswith("!"):
            (destination / pattern[1:]).parent.mkdir(parents=True, exist_ok=True)
            copy(manifests.ROOT / pattern[1:], destination / pattern[1:])
        else:
            for path in list(destination.glob(pattern)):
                shutil.rmtree(path)


def run_step(stage, script):
    # As under an engine, a step has the host's name servers and /tmp to itself. It also gets the host's PIP_CERT.
    shutil.copy("/etc/resolv.conf", stage.root / "etc/resolv.conf")
    mounts, environment = [f"mount -t tmpfs tmpfs {stage.root}/tmp"], {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    if certificates := os.environ.get("PIP_CERT"):
        mounts.append(f"cp {shlex.quote(certificates)} {stage.root}/tmp/pip.pem")
        environment["PIP_CERT"] = "/tmp/pip.pem"
    command = [*stage.command(*mounts), "/bin/sh", "-c", script]
    subprocess.run(
        command, env=environment | stage.environment, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True
    )


def build(debian, folder):
    stages = {"debian:bookworm-slim": Stage(debian)}
    for line in (manifests.ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        verb, _, rest = line.partition(" ")
        match verb, rest.split():
            case "FROM", [parent, *alias]:
                name = alias[-1] if alias else "final"
                stage = stages[name] = Stage(folder / name, dict(stages[parent].environment))
                copy(stages[parent].root, stage.root)
            case "RUN", _:
                run_step(stage, rest)
            case "COPY", [".", destination]:
                copy_context(stage.root / destination[1:])
            case "COPY", [origin, source, destination]:
                copy(stages[origin.removeprefix("--from=")].root / source[1:], stage.root / destination[1:])
            case "ENV", pairs:
                stage.environment |= dict(pair.split("=", 1) for pair in pairs)
            case "USER", [user]:
                stage.user = user
            case "ENTRYPOINT", _:
                stage.entrypoint = json.loads(rest)
            case "" | "#" | "EXPOSE" | "CMD", _:
                pass
            case _:
                raise SystemExit(f"This script does not know the instruction: {line}")
    # Layers do not keep file times exactly, so nothing may depend on their fractions.
    for path in (stage.root / "opt").rglob("*.py"):
        os.utime(path, (int(path.stat().st_mtime),) * 2)
    return stage


def start_once(image, redis, node):
    spec = manifests.pod_spec(manifests.BUNDLED, "legato")
    [container], security = spec["containers"], spec["securityContext"]
    user = f"{security['runAsUser']}:{security['runAsGroup']}"
    assert user == image.user, "the image and the pod name different users"
    pod = Pod(container, manifests.variables(manifests.BUNDLED, container, SECRETS))
    pod.variables |= {"LEGATO_REDIS_URL": redis.url, "LEGATO_DRAIN_S": "0"}
    # Every container also gets a /dev/shm.
    writable = [*manifests.mount(manifests.BUNDLED, spec, SECRETS, image.root), image.root / "dev/shm"]
    (image.root / "dev/shm").mkdir(exist_ok=True)
    mounts = [f"mount --bind -o ro {image.root} {image.root}", *(f"mount -t tmpfs tmpfs {path}" for path in writable)]
    started = time.monotonic()
    command = [*image.command(*mounts, user=user), *image.entrypoint]
    with pod.running(command, image.environment | node, stdout=subprocess.DEVNULL) as process:
        ready_s = time.monotonic() - started
        with pod.client() as client:
            assert call_everything(client).profile_source == "stored"
        inside = Path(f"/proc/{process.pid}/root")
        assert os.statvfs(inside).f_flag & os.ST_RDONLY
        [cache] = (inside / "tmp").glob("legato-kernels-*")
        target = cache.name.removeprefix("legato-kernels-")
        shipped = image.root / "opt/legato/kernels" / target
        compiled = [path.name for path in cache.rglob("*.nbc") if not same(path, shipped / path.relative_to(cache))]
    assert process.returncode == 0
    return ready_s, target, compiled


def same(path, other):
    return other.exists() and path.read_bytes() == other.read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("debian", type=Path, help="a folder that debootstrap made")
    parser.add_argument("folder", type=Path, help="a new folder for the stages")
    parser.add_argument("--starts", type=int, default=5)
    args = parser.parse_args()
    args.folder.mkdir()
    image = build(args.debian.resolve(), args.folder.resolve())
    subprocess.run(["du", "-sh", image.root / "opt/legato", image.root / "opt/legato/kernels", "-l"], check=True)
    sys.exit(not time_starts(image, args.starts))


def time_starts(image, starts):
    passed = True
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch), "--requirepass", PASSWORD) as redis:
        for name, node in NODES.items():
            times_s, targets, compiled = zip(*(start_once(image, redis, node) for _ in range(starts)), strict=True)
            print(f"{name}: kernels for {targets[0]}, ready in {min(times_s):.1f} to {max(times_s):.1f} s", end=" ")
            print(f"(target {TARGET_S:g} s); compiled in the pod: {', '.join(compiled[0]) or 'nothing'}")
            passed &= max(times_s) <= TARGET_S and not any(compiled)
    return passed


if __name__ == "__main__":
    main()
