"""Writes a small sample of everything that users store: python -m scripts.stored_sample tests/stored/NAME

Run it once for each new format version. Never rewrite a released sample: tests/stored checks that it still opens.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

import legato
from legato.pacing.plans import light_plan
from legato_service import releases
from legato_service.server import RunningServer
from legato_service.settings import Settings
from tests.stored.contents import contents
from tests.support.models import model_with_trees
from tests.support.redis_server import RedisServer


def fill(model, **store):
    """Made-up users, kept for a century so that the sample does not expire."""
    settings = Settings(port=0, rated_retention_days=36_500, unrated_retention_days=36_500, holdout_share=0.5, **store)
    with RunningServer(settings) as server, legato.Client(server.address) as client:
        client.update_profile("u1", legato.Profile(mbti="IxxJ", patience="low", language="de", fixed_tokens_per_s=9))
        arrived = legato.Timeline(times_s=[1, 1.1, 5], tokens=[20, 20, 20])
        for user_id in ("u1", ""):
            answer = {"user_id": user_id, "answer_id": "a1"}
            client.record_answer(**answer, conversation_id="c1", arrived=arrived, plan=light_plan())
            said = legato.Feedback(overall=2, verdict="dislike", reasons=["choppy"], measures={"judge": 0.5})
            client.submit_feedback(**answer, feedback=said)
        client.set_mode("shadow")
        releases.publish(server.engine.store, model, force=True)
        return contents(server.engine.store)


def held(client, key):
    """A string in hex, or a sorted set. Redis's own dump format would tie the sample to one version of Redis."""
    if client.type(key) == b"string":
        return client.get(key).hex()
    return {member.decode(): min(score, 1e18) for member, score in client.zrange(key, 0, -1, withscores=True)}


if __name__ == "__main__":
    model, out = model_with_trees(1), Path(sys.argv[1])
    model.save(out / "model")
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        expected = {"sqlite": fill(model, sqlite_path=Path(folder, "store")), "redis": fill(model, redis_url=redis.url)}
        with closing(sqlite3.connect(Path(folder, "store"))) as database:
            # Python's dump spells infinity in a way that SQLite cannot read.
            (out / "sqlite.sql").write_text("\n".join(database.iterdump()).replace(",Inf,", ",9e999,") + "\n")
        client = redis.client()
        # Streams are short-lived logs, and are not kept.
        dumps = {key.decode(): held(client, key) for key in sorted(client.keys()) if client.type(key) != b"stream"}
    (out / "redis.json").write_text(json.dumps(dumps, indent=0) + "\n")
    (out / "expected.json").write_bytes(msgspec.json.format(msgspec.json.encode(expected)) + b"\n")
