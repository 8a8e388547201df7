"""Fixtures for a real Redis and real servers on loopback."""

from contextlib import ExitStack

import pytest

from legato_service.settings import Settings
from tests.support.redis_server import RedisServer

# On a loaded machine Redis can miss the default timeouts, and the service would rightly fall back to defaults.
PATIENT = {"port": 0, "lookup_timeout_s": 10, "write_timeout_s": 10, "grace_s": 1, "max_wait_s": 600}


def _start(**settings):
    from legato_service.server import RunningServer

    return RunningServer(Settings(**{**PATIENT, **settings}))


@pytest.fixture
def redis_server(tmp_path_factory):
    """An empty Redis of this test's own."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A server that all tests share, on SQLite. Use ids of your own, and leave its mode and model alone."""
    with _start(redis_url=None, sqlite_path=tmp_path_factory.mktemp("service") / "store.sqlite3") as server:
        yield server


@pytest.fixture
def start_service(tmp_path):
    """Starts servers of this test's own from Settings' fields. Without a redis_url they share one SQLite file."""
    with ExitStack() as stack:
        defaults = {"redis_url": None, "sqlite_path": tmp_path / "store.sqlite3"}
        yield lambda **settings: stack.enter_context(_start(**{**defaults, **settings}))


@pytest.fixture(params=["sqlite", "redis"])
def store_fields(request, tmp_path):
    """Settings' fields for an empty store of each kind."""
    url = request.getfixturevalue("redis_url") if request.param == "redis" else None
    return {**PATIENT, "redis_url": url, "sqlite_path": tmp_path / "store.sqlite3"}


@pytest.fixture
def connect_service(start_service):
    """Like start_service, but gives a client of the new server, and the server's store."""
    import legato

    with ExitStack() as stack:

        def connect(**settings):
            server = start_service(**settings)
            return stack.enter_context(legato.Client(server.address, timeout_s=30)), server.engine.store

        yield connect
