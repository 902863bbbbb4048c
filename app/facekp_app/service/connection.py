"""What uvicorn's HTTP connection lacks: limits on a request's head, and declining HTTP/2."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

#: Far above the longest address that the parser takes, which is 64 KiB.
MAX_HEAD_BYTES = 2**20


class Connection(HttpToolsProtocol):
    """Closed if a request's line and headers take longer than ``head_timeout`` seconds."""

    def __init__(self, *, head_timeout: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._head_timeout = head_timeout
        self._head_timer: asyncio.TimerHandle | None = None
        self._head_bytes = 0
        self._in_head = True
        self._declining = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # uvicorn starts this timer only after a first answer.
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_head_timer()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data) if self._in_head else 0
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            return self.send_400_response("This is not HTTP/1.1, or its address is over 64 KiB.")
        except httptools.HttpParserUpgrade as upgrade:
            if self._should_upgrade():
                return self.handle_websocket_upgrade()
            if self._declining:
                return self._parse_without_upgrade(data[upgrade.args[0] :])
        if self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response("The request's headers are over 1 MiB.")
        elif self._head_timer is None and (self.cycle is None or self.cycle.response_complete):
            self._head_timer = self.loop.call_later(self._head_timeout, self.transport.close)
        return None

    def on_headers_complete(self) -> None:
        self._stop_head_timer()
        self._in_head, self._head_bytes = False, 0
        self._declining = (
            self.parser.should_upgrade()
            and not self._should_upgrade()
            and any(name == b"upgrade" for name, _ in self.headers)
        )
        if not self._declining:
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head = True
        if not self._declining:
            super().on_message_complete()

    def _parse_without_upgrade(self, rest: bytes) -> None:
        """Java's client and ``curl --http2`` offer HTTP/2, and the parser then skips the body."""
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*lines, b"", rest]))

    def _stop_head_timer(self) -> None:
        if self._head_timer is not None:
            self._head_timer.cancel()
            self._head_timer = None
