"""Every command runs on uvloop, where there is one, because it is faster than asyncio's loop."""

import asyncio
import sys
from collections.abc import Coroutine
from typing import Any

from twisted.internet import asyncioreactor

if sys.platform == "win32":
    _new_loop = asyncio.SelectorEventLoop  # Twisted cannot use the default one.
else:
    from uvloop import new_event_loop as _new_loop


def run[T](work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run(work, loop_factory=_new_loop)


def install_reactor() -> None:
    """Call it before daphne is imported, which otherwise installs one on asyncio's loop."""
    asyncioreactor.install(_new_loop())  # type: ignore[no-untyped-call]
