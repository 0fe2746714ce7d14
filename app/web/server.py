"""A Uvicorn server with its own accept loop, which behaves the same on every event loop.

On Windows, asyncio closes the listening socket after any failed accept (CPython issue 93821), and
its alternative, `select`, handles only 512 sockets. At the limit of open files, uvloop resets
new connections and logs nothing.
"""

import asyncio
import errno
import json
import logging
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf
from time import monotonic

import uvicorn

from ..text import LANGUAGES, translate
from .metrics import REFUSALS
from .responses import RETRY_AFTER_SECONDS

# macOS reports no hard limit, but older versions reject more than the second value.
_OPEN_FILE_LIMITS = (65_536, 10_240)
# For the database, workers, uploads and the connections that are being refused.
_RESERVED_DESCRIPTORS = 48
_RESOURCE_ERRNOS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_ACCEPT_RETRY_SECONDS = 0.1
_REFUSAL_TIMEOUT_SECONDS = 1
_WARNING_INTERVAL_SECONDS = 60
_FIRST_BYTE_SECONDS = 0.5

logger = logging.getLogger(__name__)


def raise_open_file_limit() -> float:
    """Raise the soft limit as far as allowed, and return it. Windows has none for sockets."""
    if sys.platform == "win32":
        return inf
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in _OPEN_FILE_LIMITS:
        if hard_limit != resource.RLIM_INFINITY:
            limit = min(limit, hard_limit)
        if soft_limit == resource.RLIM_INFINITY or soft_limit >= limit:
            break
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard_limit))
            return limit
    return inf if soft_limit == resource.RLIM_INFINITY else soft_limit


def _build_refusal() -> bytes:
    """The request is not parsed, so the message is in every language."""
    message = " ".join(translate("errors.server.connections", language) for language in LANGUAGES)
    error = {"message": message, "field": None, "code": "server.connections"}
    body = json.dumps(error, ensure_ascii=False).encode()
    return (
        "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json; charset=utf-8\r\n"
        f"Retry-After: {RETRY_AFTER_SECONDS}\r\nContent-Length: {len(body)}\r\n"
        "Connection: close\r\n\r\n"
    ).encode() + body


class AcceptingServer(uvicorn.Server):
    def __init__(
        self,
        config: uvicorn.Config,
        listener: socket.socket,
        max_open_files: float,
        hand_over: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`hand_over` runs first at shutdown. With it, no accepted request is dropped."""
        super().__init__(config)
        self._hand_over = hand_over
        self._listener, self._max_open_files = listener, max_open_files
        self._tasks: set[asyncio.Task[None]] = set()
        self._warned_at = -inf

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        self._listener.setblocking(False)
        self._accept_task = asyncio.create_task(self._accept_connections())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._hand_over:
            await self._hand_over()
        self._accept_task.cancel()
        await asyncio.wait([self._accept_task])
        if self._hand_over:
            # Closing the listener resets its backlog, and Uvicorn closes connections that have
            # sent nothing yet. A proxy cannot repeat a POST that fails in either way.
            with suppress(OSError), self._listener:
                while True:
                    self._start_connection_task(self._listener.accept()[0])
            await asyncio.sleep(_FIRST_BYTE_SECONDS)
        await asyncio.gather(*self._tasks)
        await super().shutdown(sockets=[self._listener])

    async def _accept_connections(self) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError as error:
                # Any other error concerns one connection, such as a phone that left the network.
                is_exhausted = error.errno in _RESOURCE_ERRNOS
                if is_exhausted:
                    self._warn_of_limit()
                await asyncio.sleep(_ACCEPT_RETRY_SECONDS if is_exhausted else 0)
                continue
            self._start_connection_task(connection)

    def _start_connection_task(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        task = asyncio.create_task(self._handle_connection(connection))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle_connection(self, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        try:
            # A new descriptor has the lowest free number, so all lower ones are in use.
            if connection.fileno() < self._max_open_files - _RESERVED_DESCRIPTORS:
                # asyncio sets this only on sockets that were created with IPPROTO_TCP.
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                await loop.connect_accepted_socket(self._create_protocol, connection)
                return
            self._warn_of_limit()
            REFUSALS.labels("server.connections").inc()
            async with asyncio.timeout(_REFUSAL_TIMEOUT_SECONDS):
                # Closing a socket with unread data resets it, and the client loses the response.
                await loop.sock_recv(connection, 65_536)
                await loop.sock_sendall(connection, _build_refusal())
        except OSError:
            pass  # The client disconnected or timed out.
        connection.close()

    def _create_protocol(self) -> asyncio.Protocol:
        return self.config.http_protocol_class(  # type: ignore[call-arg]
            config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )

    def _warn_of_limit(self) -> None:
        if monotonic() > self._warned_at + _WARNING_INTERVAL_SECONDS:
            self._warned_at = monotonic()
            logger.warning(
                "Refusing connections at the limit of %s open files. Raise it with `ulimit -n`.",
                self._max_open_files,
            )
