"""Checks that run before routing: the request's origin and the size of its body."""

from collections import Counter

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ..store.ownership import MAX_BROWSER_ID_LENGTH
from ..text import UserError
from ..workers.clients import Client, current_client
from .responses import make_error_response

BROWSER_COOKIE = "backprop_browser"
MEGABYTE = 1_000_000
MAX_JSON_BYTES = 32 * MEGABYTE
MAX_FILE_BYTES = 64 * MEGABYTE
MAX_SMALL_BODY_BYTES = 256_000
# Total size of the large bodies in flight from one IP address, which are queued in memory.
MAX_IN_FLIGHT_BYTES = 8 * MAX_FILE_BYTES


def _get_max_body_bytes(connection: HTTPConnection) -> int:
    is_file = connection.headers.get("content-type", "").startswith("multipart/")
    return MAX_FILE_BYTES if is_file else MAX_JSON_BYTES


def _validate_headers(connection: HTTPConnection) -> int:
    """Check Origin and Content-Length, and return an upper bound of the body size in bytes."""
    headers = connection.headers
    # Browsers send Origin with every write and WebSocket handshake; scripts do not.
    origin = headers.get("origin")
    if origin and origin.partition("://")[2] != headers.get("host"):
        raise UserError("errors.server.origin", status=403)
    content_length = int(headers.get("content-length", 0))
    max_bytes = _get_max_body_bytes(connection)
    if content_length > max_bytes:
        raise UserError("errors.server.too_large", status=413, megabytes=max_bytes // MEGABYTE)
    return max_bytes if "transfer-encoding" in headers else content_length


def get_client_address(connection: HTTPConnection) -> str:
    return connection.client.host if connection.client else ""


def get_browser_id(connection: HTTPConnection) -> str | None:
    """A cookie can encode any character, and PostgreSQL cannot store NUL."""
    cookie = connection.cookies.get(BROWSER_COOKIE, "")[:MAX_BROWSER_ID_LENGTH]
    return cookie if cookie and cookie.isprintable() else None


class RequestLimitMiddleware:
    """Sets `current_client`, and rejects cross-origin writes and oversized bodies."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_flight_bytes: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        address = get_client_address(connection)
        current_client.set(Client(address, get_browser_id(connection)))
        try:
            if "\0" in scope["path"]:
                raise UserError("errors.http.404", status=404)
            size = 0 if scope.get("method") in ("GET", "HEAD") else _validate_headers(connection)
            is_large = size > MAX_SMALL_BODY_BYTES
            if is_large and self._in_flight_bytes[address] + size > MAX_IN_FLIGHT_BYTES:
                raise UserError("errors.server.full", status=503)
        except UserError as error:
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})
            return await make_error_response(connection, error)(scope, receive, send)
        reserved_bytes = Counter({address: size} if is_large else {})
        self._in_flight_bytes += reserved_bytes
        # A chunked body has no Content-Length, so its size is also checked as it arrives.
        limited_app = RequestBodyLimitMiddleware(self._app, _get_max_body_bytes(connection))
        try:
            return await limited_app(scope, receive, send)
        finally:
            self._in_flight_bytes -= reserved_bytes
