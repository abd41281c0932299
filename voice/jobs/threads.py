import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future


def in_daemon_thread[T](work: Callable[[], T]) -> asyncio.Future[T]:
    """Like `to_thread`, but a download of gigabytes does not keep the process from exiting."""
    future: Future[T] = Future()

    def run() -> None:
        future.set_running_or_notify_cancel()
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
