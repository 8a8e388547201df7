"""Upgrades three replicas of an earlier release, one at a time, while that release's clients keep calling.

python -m benchmarks.upgrade OLD_VENV [--new NEW_VENV]

Redis holds profiles, rated answers, a published model, a mode and a holdout. No call may fail and no record may be
lost. Afterwards, everything stored must export, train and serve. Both environments need the `lab` extra.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import legato
from tests.proxy.process import ENVIRONMENT
from tests.support.redis_server import RedisServer
from tests.support.replica import CALLS, Replica, eventually

# The timeouts are for a busy machine: this counts losses, and times nothing.
SETTINGS = {"holdout_share": 0.3, "holdout_salt": "salt", "lookup_timeout_s": 1, "write_timeout_s": 10}


@contextmanager
def old_clients(venv, replicas, results):
    target = "ipv4:" + ",".join(replica.address for replica in replicas)
    command = [venv / "bin/python", "-I", Path(__file__).with_name("caller.py"), target]
    with subprocess.Popen(command, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield
        results.append(json.loads(process.communicate()[0]))


def wait_for_calls(replica, count):
    enough = replica.metric(CALLS) + count
    eventually(lambda: replica.metric(CALLS) >= enough, 120)


def upgrade(old, new, folder, redis_url):
    """Returns each check by name, with whether it passed."""

    def run(venv, *arguments):
        environment = ENVIRONMENT | {"LEGATO_REDIS_URL": redis_url, "LEGATO_TARGET": replicas[0].address}
        print("$ legato", *arguments, flush=True)
        subprocess.run([venv / "bin/legato", *arguments], env=environment, cwd=folder, check=True)

    def all_serve_another_model(than):
        versions = {client.get_model().version for client in clients}
        return len(versions) == 1 and than not in versions and versions.pop()

    with ExitStack() as stack:
        replicas = [
            stack.enter_context(Replica(python=old / "bin/python", redis_url=redis_url, **SETTINGS)) for _ in range(3)
        ]
        clients = [stack.enter_context(legato.Client(each.ready().address, timeout_s=30)) for each in replicas]
        shipped, results = clients[0].get_model().version, []
        with old_clients(old, replicas, results):
            wait_for_calls(replicas[0], 100)
            run(old, "train", "--simulated", "--out", "old-model")
            run(old, "model", "publish", "old-model", "--force")
            published = eventually(lambda: all_serve_another_model(shipped))
            run(old, "export", "--out", "old.jsonl")
            for replica, mode in zip(replicas, ("shadow", "on", "shadow"), strict=True):
                run(old, "mode", mode)
                replica.stop()
                replica.python = new / "bin/python"
                replica.start()
                wait_for_calls(replica.ready(), 100)
        [sent] = results
        run(new, "export", "--out", "new.jsonl")
        before, after = (rows(folder / name) for name in ("old.jsonl", "new.jsonl"))
        kept = {name: row["overall_rating"] for name, row in after.items() if row.get("features")}
        users = {row["user_id"] for row in after.values()}
        print(f"{len(sent['ratings'])} answers, {len(before)} of them before the upgrade, from {len(users)} users")
        print(f"{len(kept)} exported with record and rating. Failed calls: {len(sent['failures'])}", *sent["failures"])
        checks = {
            "no call fails": not sent["failures"],
            "every record and rating is kept": kept == sent["ratings"],
            "every profile is kept": all(clients[0].get_profile(user).profile.mbti == "INTJ" for user in users),
            "nobody changes arm": len({(row["user_id"], row["arm"]) for row in after.values() if "arm" in row})
            == len({row["user_id"] for row in after.values() if "arm" in row}),
            "the mode holds": all(client.get_mode() == "shadow" for client in clients),
            "the published model serves": all_serve_another_model(shipped) == published,
            "no other model served": set(sent["models"]) <= {shipped, published},
        }
        for command in ("backends", "lift", "sessions new.jsonl", "train old.jsonl new.jsonl --simulated --out model"):
            run(new, *command.split())
        run(new, "model", "publish", "model", "--force")
        retrained = eventually(lambda: all_serve_another_model(published))
        run(new, "model", "rollback")
        checks["a rollback serves the old model"] = eventually(lambda: all_serve_another_model(retrained)) == published
        logs = "".join(replica.log() for replica in replicas)
        print(replicas[0].log())
        return checks | {"no replica logs an error": "ERROR" not in logs}


def rows(path):
    return {row["answer_id"]: row for row in map(json.loads, path.read_text().splitlines())}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old", type=Path, help="a virtual environment with the earlier release")
    parser.add_argument("--new", type=Path, default=Path(sys.prefix), help="one with this release; by default this one")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        checks = upgrade(args.old.absolute(), args.new.absolute(), Path(folder), redis.url)
    for name, passed in checks.items():
        print(f"{'ok    ' if passed else 'MISSED'} {name}")
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
