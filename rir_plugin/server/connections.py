"""One client's connection: it declines upgrades, and is dropped when it says nothing."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_SILENCE = 8.0  # the seconds allowed for a request's head, or between two parts of its body
_WHOLE_REQUEST = 60.0  # and from its head to the end of its answer
_SECONDS_BETWEEN_CHECKS = 1.0
_REQUESTS_A_TURN = 200


class _Parser(httptools.HttpRequestParser):
    """Parses a request that offers an upgrade once more, without the offer.

    Java's HttpClient and `curl --http2` offer h2c. llhttp then takes the body for the new protocol.
    """

    connection: "Connection"

    def feed_data(self, data: Any) -> None:
        while True:
            try:
                return super().feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                if not (head := self.connection.declined_head):
                    raise
                data, self.connection.declined_head = head + data[upgrade.args[0] :], b""


class Connection(HttpToolsProtocol):
    """uvicorn's protocol, which by itself times only the pause after an answer."""

    declined_head = b""  # of the request in hand, if it has offered an upgrade

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.parser = parser = _Parser(self)
        parser.connection = self
        self._quiet_until = self._request_until = self.loop.time() + _SILENCE
        self._timer = self.loop.call_later(_SECONDS_BETWEEN_CHECKS, self._drop_if_late)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        parser = self.parser
        if parser.should_upgrade() and (method := parser.get_method()) != b"CONNECT":
            lines = [b"%s %s HTTP/%s" % (method, self.url, parser.get_http_version().encode())]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self.declined_head = b"\r\n".join([*lines, b"", b""])
            return
        moment = self.loop.time()
        self._quiet_until, self._request_until = moment + _SILENCE, moment + _WHOLE_REQUEST
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._quiet_until = self.loop.time() + _SILENCE
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.declined_head:
            if not self.cycle.response_complete:
                self._quiet_until = self._request_until
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._quiet_until = self._request_until = self.loop.time() + _SILENCE
        super().on_response_complete()

    def _drop_if_late(self) -> None:
        if self.loop.time() > min(self._quiet_until, self._request_until):
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(_SECONDS_BETWEEN_CHECKS, self._drop_if_late)


class SharedConnection(Connection):
    """A connection to one of several workers. It ends after some requests, and says so.

    The first worker to wake takes a whole pool of new connections. When each comes again, it goes
    to a worker with time to spare.
    """

    _requests = 0

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._requests += 1
        if self._requests >= _REQUESTS_A_TURN and self.cycle and not self.declined_head:
            self.cycle.default_headers = [*self.cycle.default_headers, (b"connection", b"close")]
