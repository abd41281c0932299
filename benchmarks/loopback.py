"""Serves stand-ins on the caller's own event loop, which daphne's reactor cannot do."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import uvicorn


@asynccontextmanager
async def serving(application: Any, port: int = 0) -> AsyncIterator[str]:
    config = uvicorn.Config(
        application, lifespan="off", interface="asgi3", log_config=None, timeout_graceful_shutdown=1
    )
    server: Any = uvicorn.Server(config)
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


async def read_request(scope: Any, receive: Any) -> dict[str, Any]:
    """The JSON body's fields, beside `path`, `query` and `headers`."""
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body", False)
    headers = {name.decode(): value.decode() for name, value in scope["headers"]}
    query = scope["query_string"].decode()
    return {"path": scope["path"], "query": query, "headers": headers, **json.loads(body or "{}")}


async def until[T](condition: Callable[[], T], seconds: float = 20) -> T:
    async with asyncio.timeout(seconds):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return result
