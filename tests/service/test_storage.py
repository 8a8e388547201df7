"""What is particular to each database, and to the settings that choose one."""

import re
import stat
import subprocess
import sys

import pytest

from legato.errors import InvalidArgumentError, UnavailableError
from legato.values import Feedback, Profile
from legato_service.settings import Settings, load_settings
from legato_service.store import open_store
from legato_service.store.documents import unpack
from tests.support.redis_server import RedisServer, free_port, wait_for
from tests.support.service_inputs import stream

COUNTER = """
import sys
from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.documents import transact
with open_store(Settings(redis_url=None, sqlite_path=sys.argv[1], write_timeout_s=30)) as store:
    for _ in range(20):
        transact(store.database, "s", ["n"], lambda t: t.put("n", (t.get("n", int) or 0) + 1))
"""


def test_processes_create_and_share_one_private_file(tmp_path):
    path = tmp_path / "new" / "store.sqlite3"
    processes = [subprocess.Popen([sys.executable, "-c", COUNTER, path]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    with open_store(Settings(redis_url=None, sqlite_path=path)) as store:
        assert unpack(*store.database.read("s", ["n"]), int) == 60
        assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes " * 100)
    with pytest.raises(InvalidArgumentError, match=r"notes\.txt: is not a usable store"):
        open_store(Settings(redis_url=None, sqlite_path=path)).__enter__()
    assert path.read_text() == "my notes " * 100


def test_erasure_leaves_no_bytes_in_the_files(connect_service, tmp_path):
    client, _ = connect_service()
    client.submit_feedback(user_id="ada-lovelace", answer_id="a", feedback=Feedback(overall=2))

    def found():
        # In a child: closing a database's file in this process would drop SQLite's locks on it.
        return b"ada-lovelace" in subprocess.check_output(["cat", *tmp_path.glob("store.sqlite3*")])

    assert found()
    client.delete_user("ada-lovelace")
    assert not found()


def test_keys_hold_no_ids_and_anonymous_answers_spread(connect_service, redis_server):
    client, _ = connect_service(redis_url=redis_server.url)
    odd = "u}:{control}:mode\n*"
    client.update_profile(odd, Profile(mbti="INTJ"))
    client.record_answer(user_id=odd, answer_id=odd, conversation_id=odd, backend=odd, arrived=stream())
    for answer in range(10):
        client.record_answer(answer_id=f"a{answer}", arrived=stream())
    with redis_server.client() as redis:
        keys = [key.decode() for key in redis.scan_iter()]
        lasting = {key.rpartition(":")[2] for key in keys if redis.ttl(key) < 0}
    assert all(re.fullmatch(r"legato:\{([0-9a-f]{32}|changed-users)\}:[a-z]+(:[0-9a-f]{32})?", key) for key in keys)
    assert len({key.split("}")[0] for key in keys if ":unrated:" in key}) == 11
    assert lasting == {"profile", "personal"}


def test_no_command_crosses_a_cluster_slot(connect_service, tmp_path):
    # One node that owns every slot still refuses such a command.
    with RedisServer(tmp_path, "--cluster-enabled", "yes", "--cluster-port", str(free_port())) as server:
        with server.client() as redis:
            redis.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16_383)
            wait_for(lambda: b"cluster_state:ok" in redis.execute_command("CLUSTER", "INFO"))
        client, store = connect_service(redis_url=server.url)
        client.update_profile("u", Profile(mbti="INTJ"))
        for user_id in ("u", ""):
            client.record_answer(user_id=user_id, answer_id="a", conversation_id="c", backend="b", arrived=stream())
            client.submit_feedback(user_id=user_id, answer_id="a", feedback=Feedback(overall=1))
        assert not client.recommend_pacing(user_id="u", conversation_id="c", backend="b").store_unavailable
        assert len(list(store.answers.rated())) == 2
        client.delete_user("u")
        assert [answer.user_id for answer in store.answers.rated()] == [""]


def test_a_password_works_and_is_never_shown(tmp_path):
    with RedisServer(tmp_path, "--requirepass", "s3cret") as server:
        settings = Settings(redis_url=f"redis://:s3cret@127.0.0.1:{server.port}", write_timeout_s=10)
        with open_store(settings) as store:
            assert store.users.get("u") is None
            assert "s3cret" not in repr(settings) + store.database.description
        wrong = Settings(redis_url=f"redis://:guess@127.0.0.1:{server.port}", write_timeout_s=10)
        with open_store(wrong) as store, pytest.raises(UnavailableError, match="refused the user name or password"):
            store.users.get("u")


@pytest.mark.parametrize("url", ["localhost:1", "redis://:s3cret/x@localhost:1", "redis://localhost:1?s3cret=1"])
def test_a_malformed_url_is_explained_without_quoting_it(url):
    with pytest.raises(InvalidArgumentError, match="redis_url: must look like") as raised:
        open_store(Settings(redis_url=url)).__enter__()
    assert "s3cret" not in str(raised.value)


def test_options_beat_variables_and_a_bad_one_is_named(monkeypatch):
    monkeypatch.setenv("LEGATO_PORT", "7000")
    assert (load_settings(port=None).port, load_settings(port=0).port) == (7000, 0)
    monkeypatch.setenv("LEGATO_HOLDOUT_SHARE", "10")
    with pytest.raises(InvalidArgumentError, match=r"LEGATO_HOLDOUT_SHARE.*equal to 1, not '10'"):
        load_settings()
