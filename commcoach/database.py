from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import stamina
from channels.db import DatabaseSyncToAsync
from django.conf import settings
from django.db import InterfaceError, OperationalError

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_AWAY = (OperationalError, InterfaceError)
PATIENCE_SECONDS = 20

_threads = ThreadPoolExecutor(settings.DATABASE_THREADS, "database")


async def query(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Outlasts a database that is briefly locked or away, so the function must bear repeating."""
    attempts = stamina.retry_context(
        on=DATABASE_AWAY, attempts=None, timeout=PATIENCE_SECONDS, wait_max=1, wait_jitter=0.1
    )
    async for attempt in attempts:
        with attempt:
            return await query_once(function, *args, **kwargs)
    raise AssertionError("The last attempt raises.")


async def query_once(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs ORM code off the loop. The async ORM has one thread, where a slow query stalls all."""
    call = DatabaseSyncToAsync(function, thread_sensitive=False, executor=_threads)
    result: T = await call(*args, **kwargs)
    return result
