"""Corrections to daphne's protocols. They apply however daphne is started."""

from daphne.ws_protocol import WebSocketFactory, WebSocketProtocol


class _Socket(WebSocketProtocol):  # type: ignore[misc]
    def serverClose(self, code: int | None = None) -> None:
        # autobahn's `sendClose` refuses standard codes such as 1008 and 1014.
        if self.state == self.STATE_OPEN:
            self.sendCloseFrame(code=code or 1000)


def install() -> None:
    WebSocketFactory.protocol = _Socket
