"""Everything that outlives a call: in Redis, or with no Redis URL in a SQLite file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from legato.errors import InvalidArgumentError
from legato_service.settings import Settings
from legato_service.store.answers import Answers
from legato_service.store.backends import Backends
from legato_service.store.base import Database
from legato_service.store.control import Control
from legato_service.store.conversations import Conversations
from legato_service.store.experiments import Experiments
from legato_service.store.totals import Totals
from legato_service.store.users import Users


class Store:
    """The records of each kind, on one database."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.users = Users(database)
        self.experiments = Experiments(database, settings)
        self.answers = Answers(database, settings, self.users, self.experiments)
        self.conversations = Conversations(database, settings)
        self.backends = Backends(database, settings)
        self.totals = Totals(database)
        self.control = Control(database)


@contextmanager
def open_store(settings: Settings, *, must_exist: bool = False) -> Iterator[Store]:
    """With `must_exist`, a mistyped path is an error and not a new, empty store."""
    if must_exist and not settings.redis_url and not settings.sqlite_path.exists():
        raise InvalidArgumentError(f"{settings.sqlite_path}: no store is there; give --redis-url or --sqlite-path")
    with closing(_open_database(settings)) as database:
        yield Store(database, settings)


def _open_database(settings: Settings) -> Database:
    if settings.redis_url:
        from legato_service.store.redis import RedisDatabase

        return RedisDatabase(settings.redis_url, settings)
    if settings.require_redis:
        raise InvalidArgumentError("redis_url (LEGATO_REDIS_URL): is required, since LEGATO_REQUIRE_REDIS is set")
    from legato_service.store.sqlite import SqliteDatabase

    return SqliteDatabase(settings.sqlite_path, write_timeout_s=settings.write_timeout_s)
