import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import stamina
import structlog
from channels.db import DatabaseSyncToAsync
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from voice.failure import Failure

PATIENCE_SECONDS = 20

log = structlog.get_logger()

_threads = ThreadPoolExecutor(settings.DATABASE_THREADS, "database")
_has_given_up = threading.Event()


class DatabaseAway(Failure):
    def __init__(self) -> None:
        super().__init__("unavailable", "The server cannot reach its database.")


def give_up() -> None:
    """For a process that must end: queries that wait for a connection fail, and so do new ones."""
    _has_given_up.set()
    if pool := getattr(connection, "pool", None):
        pool.close(timeout=0)


def _may_come_back(error: BaseException) -> bool:
    return isinstance(error, DatabaseAway) and not _has_given_up.is_set()


def is_migrated() -> bool:
    migrations = MigrationExecutor(connection)
    return not migrations.migration_plan(migrations.loader.graph.leaf_nodes())


async def query[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Outlasts a database that is briefly locked or away, so the function must bear repeating."""
    attempts = stamina.retry_context(
        on=_may_come_back, attempts=None, timeout=PATIENCE_SECONDS, wait_max=1, wait_jitter=0.1
    )
    async for attempt in attempts:
        with attempt:
            return await query_once(function, *args, **kwargs)
    raise AssertionError("The last attempt raises.")


async def query_once[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs ORM code off the loop. The async ORM has one thread, where a slow query stalls all."""
    if _has_given_up.is_set():
        raise DatabaseAway
    call = DatabaseSyncToAsync(function, thread_sensitive=False, executor=_threads)
    try:
        result: T = await call(*args, **kwargs)
    except (OperationalError, InterfaceError) as error:
        log.warning("database.away", cause=str(error))
        raise DatabaseAway from error
    return result
