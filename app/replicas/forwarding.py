"""Relays an ASGI request or WebSocket to a peer."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import httpx
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from websockets import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import CloseCode

HOP_COUNT_HEADER = "x-backprop-hops"
_CONNECT_TIMEOUT_SECONDS = 2
# These describe one connection, so they are not copied to the next.
_CONNECTION_HEADERS = (
    b"connection",
    b"date",
    b"expect",
    b"keep-alive",
    b"sec-websocket-",
    b"server",
    b"transfer-encoding",
    b"upgrade",
    b"x-forwarded-",
    HOP_COUNT_HEADER.encode(),
)

type RawHeaders = list[tuple[bytes, bytes]]


class PeerUnreachableError(Exception):
    """The request had no effect, and can be sent again."""


async def run_until_first(*coroutines: Coroutine[Any, Any, None]) -> int:
    """Return the index of the first coroutine to finish, after cancelling the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    first = min(done, key=tasks.index)
    first.result()
    return tasks.index(first)


async def close_socket(send: Send, code: int = CloseCode.SERVICE_RESTART, reason: str = "") -> None:
    """Pages reconnect after the default code."""
    with suppress(RuntimeError, OSError):  # It is already closed.
        await send({"type": "websocket.close", "code": code, "reason": reason})


def get_hop_count(scope: Scope) -> int:
    return len(Headers(scope=scope).getlist(HOP_COUNT_HEADER))


def _copy_headers(headers: RawHeaders) -> RawHeaders:
    return [
        (name.lower(), value)
        for name, value in headers
        if not name.lower().startswith(_CONNECTION_HEADERS)
    ]


def _build_request_headers(scope: Scope) -> RawHeaders:
    is_secure = scope["scheme"] in ("https", "wss")
    return [
        *_copy_headers(scope["headers"]),
        (b"x-forwarded-for", scope["client"][0].encode()),
        (b"x-forwarded-proto", b"https" if is_secure else b"http"),
        *[(HOP_COUNT_HEADER.encode(), b"1")] * (get_hop_count(scope) + 1),
    ]


def _get_target(scope: Scope) -> bytes:
    path: bytes = scope["raw_path"].removeprefix(scope["root_path"].encode())
    return b"?".join(filter(None, (path, scope["query_string"])))


class Forwarder:
    def __init__(self) -> None:
        # On a reused connection, a peer's shutdown looks like a failure in mid-request.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx.AsyncHTTPTransport(limits=limits)

    async def forward_request(self, address: str, scope: Scope, body: bytes, send: Send) -> None:
        """Raises `ConnectionError` if the peer may have applied the request without answering."""
        request = httpx.Request(
            scope["method"],
            f"http://{address}",
            headers=_build_request_headers(scope),
            content=body,
            extensions={
                "target": _get_target(scope),
                "timeout": {"connect": _CONNECT_TIMEOUT_SECONDS},
            },
        )
        try:
            response = await self._transport.handle_async_request(request)
            content = b"".join([chunk async for chunk in response.aiter_raw()])
        except httpx.TransportError as error:
            was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            if was_sent and scope["method"] != "GET":
                raise ConnectionError from error
            raise PeerUnreachableError from error
        headers = _copy_headers(response.headers.raw)
        await send(
            {"type": "http.response.start", "status": response.status_code, "headers": headers}
        )
        await send({"type": "http.response.body", "body": content})

    async def forward_socket(
        self, address: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        headers = MutableHeaders(raw=_build_request_headers(scope))
        # `connect` sends `address` as Host. Origin, which this replica has checked, must match it.
        del headers["host"]
        if "origin" in headers:
            headers["origin"] = f"http://{address}"
        try:
            peer = await connect(
                f"ws://{address}{_get_target(scope).decode('latin-1')}",
                additional_headers=headers.items(),
                user_agent_header=None,
                proxy=None,
                compression=None,
                ping_interval=None,
                max_size=None,
                close_timeout=0.5,
            )
        except InvalidStatus as error:
            denial = error.response
            media_type = denial.headers.get("content-type")
            response = Response(bytes(denial.body), denial.status_code, media_type=media_type)
            await response(scope, receive, send)
            return
        except (OSError, InvalidHandshake) as error:
            raise PeerUnreachableError from error
        async with peer:
            await receive()
            await send({"type": "websocket.accept"})
            await run_until_first(_relay_to_peer(receive, peer), _relay_to_client(peer, send))


async def _relay_to_peer(receive: Receive, peer: ClientConnection) -> None:
    while (message := await receive())["type"] == "websocket.receive":
        # `_relay_to_client` reports the close code.
        with suppress(ConnectionClosed):
            await peer.send(message.get("bytes") or message.get("text") or "")


async def _relay_to_client(peer: ClientConnection, send: Send) -> None:
    try:
        while True:
            message = await peer.recv()
            kind = "text" if isinstance(message, str) else "bytes"
            await send({"type": "websocket.send", kind: message})
    except ConnectionClosed as closed:
        if closed.rcvd:
            await close_socket(send, closed.rcvd.code, closed.rcvd.reason)
        else:
            await close_socket(send)
    except OSError:
        pass  # The client disconnected.
