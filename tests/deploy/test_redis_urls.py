"""What a Redis URL means, and what is said when it is wrong."""

import traceback
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.errors import InvalidArgumentError, UnavailableError
from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.redis_url import read_url
from tests.support.redis_server import RedisServer, free_port
from tests.support.redis_topologies import sentinel_set, tls_options

SECRET = "s3cret"


def failure(url, **settings):
    """The message of a first read, or None."""
    with open_store(Settings(redis_url=url, write_timeout_s=10, **settings)) as store:
        try:
            store.users.get("u")
        except UnavailableError as error:
            message, shown = str(error), "".join(traceback.format_exception(error))
        else:
            message, shown = None, ""
        assert SECRET not in shown + store.database.description
    return message


@pytest.mark.parametrize(
    ("url", "topology", "addresses", "name", "db"),
    [
        ("redis://a/3\n", "standalone", "a:6379", "", 3),
        ("unix:///run/redis.sock?db=1", "standalone", "/run/redis.sock", "", 1),
        ("rediss+cluster://a:7000,[::1],b/0", "cluster", "a:7000 [::1]:6379 b:6379", "", None),
        ("REDIS+Sentinel://u:p@a,b:5000/my%20set/2", "sentinel", "a:26379 b:5000", "my set", 2),
    ],
)
def test_a_url_is_read(url, topology, addresses, name, db):
    read = read_url(url)
    assert (read.topology, " ".join(map(str, read.addresses)), read.name) == (topology, addresses, name)
    assert read.options.get("db") == db


@pytest.mark.parametrize(
    "url",
    [
        "redis://a,b",
        "redis://a/first",
        "redis://a..b",
        "redis+cluster://a/1",
        "redis+cluster://a,",
        "redis+sentinel://a",
        "redis+shards://a",
        "redis://a?ssl_ca_certs=ca.pem",
        "redis://a?sentinel_password=s3cret",
        "redis://s3cret:123/4@a",
        "redis://s3cret:123?4@a",
        "redis://s3cret:123#4@a",
        "redis+sentinel://s3cret:1/2@a/name",
    ],
)
def test_a_wrong_url_is_refused_and_not_quoted(url):
    with pytest.raises(InvalidArgumentError, match="redis_url: must look like") as raised:
        read_url(url)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@given(st.text(min_size=1), st.sampled_from(["redis://:%s@a", "rediss+cluster://u:%s@a,b", "redis+sentinel://:%s@a/n"]))
def test_any_password_can_be_written_and_beats_the_setting(password, url):
    assert read_url(url % quote(password, safe=""), "another").options["password"] == password


def test_tls_checks_both_sides(tmp_path):
    options, query = tls_options(tmp_path)
    with RedisServer(tmp_path, *options) as server:
        url = server.url.replace("redis", "rediss")
        # Each new connection races the session tickets.
        assert {failure(url + query) for _ in range(30)} == {None}
        assert "TLS with Redis failed" in failure(url)
        assert "mismatch" in failure(url.replace("127.0.0.1", "localhost") + query)
        assert "missing" in failure(f"{url}?ssl_ca_certs={tmp_path}/absent.pem")
        assert failure(url + query.partition("&")[0]) is not None
        assert failure(server.url) is not None


def test_the_wrong_topology_is_named(tmp_path, redis_url):
    assert "not a cluster" in failure(redis_url.replace("redis", "redis+cluster"))
    with RedisServer(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port()) as server:
        assert "Cluster is down" in failure(server.url.replace("redis", "redis+cluster"))


@pytest.mark.parametrize(("theirs", "option"), [(SECRET, ""), (f"{SECRET}2", f"&sentinel_password={SECRET}2")])
def test_sentinels_over_tls_with_a_password(tmp_path, theirs, option):
    options, query = tls_options(tmp_path)
    with sentinel_set(tmp_path, *options, password=SECRET, sentinel_password=theirs, sentinels=1) as made:
        url = made.url.replace("redis", "rediss") + query + option
        assert failure(url, redis_password=SECRET) is None
        assert "refused the user name or password" in failure(url, redis_password=f"not {SECRET}")
        assert "knows no primary named 'x'" in failure(url.replace("/legato?", "/x?"), redis_password=SECRET)
