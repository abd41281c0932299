"""daphne, with a start and an end for the application."""

import asyncio
import gc
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from daphne.endpoints import build_endpoint_description_strings
from daphne.http_protocol import WebRequest
from daphne.server import Server
from django.core.management import CommandError
from twisted.internet.defer import Deferred

from commcoach.ops import protocols
from voice.tasks import cancel


class Managed(Protocol):
    def __call__(self, scope: Any, receive: Any, send: Any) -> Awaitable[None]: ...

    async def start(self) -> object: ...

    async def close(self) -> None: ...


class ManagedServer(Server):  # type: ignore[misc]
    def __init__(
        self, application: Managed, host: str, port: int, announce: Callable[[str], None]
    ) -> None:
        super().__init__(application, build_endpoint_description_strings(host=host, port=port))
        self.ready_callable = self._start_with_the_loop
        protocols.install()
        self._announce = announce
        self._address = self._problem = ""

    def serve(self) -> None:
        self.run()
        if self._problem:
            raise CommandError(self._problem)

    def listen_success(self, port: Any) -> None:
        address = port.getHost()
        self._address = f"{address.host}:{address.port}"

    def listen_error(self, failure: Any) -> None:
        self._problem = f"{failure.getErrorMessage()} Choose another port."
        self.stop()

    def kill_all_applications(self) -> Deferred[None]:
        return Deferred.fromFuture(asyncio.ensure_future(self._shut_down()))

    def _start_with_the_loop(self) -> None:
        self._starting = asyncio.get_event_loop().create_task(self._start())

    async def _start(self) -> None:
        try:
            await self.application.start()
        except Exception as error:
            self._problem = f"The server could not start: {error}"
            self.stop()
        else:
            # Otherwise each full collection walks all modules, and stalls every stream for 0.1 s.
            gc.freeze()
            gc.set_threshold(10_000)
            self._announce(self._address)

    async def _shut_down(self) -> None:
        # daphne's own version trips over a connection whose application has already ended.
        running = {
            task: protocol
            for protocol, details in self.connections.items()
            if (task := details.get("application_instance"))
        }
        # Cancelled, Django would leave its view running. Told of a hang-up, it ends it.
        requests = [task for task, protocol in running.items() if isinstance(protocol, WebRequest)]
        for task in requests:
            running[task].send_disconnect()
        if requests:
            await asyncio.wait(requests, timeout=1)
        await cancel(*running)
        await self.application.close()
