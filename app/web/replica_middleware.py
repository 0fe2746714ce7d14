"""Serves each request on the replica that owns its class, session or experiment."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress
from time import monotonic

from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..replicas.forwarding import (
    Forwarder,
    PeerUnreachableError,
    close_socket,
    get_hop_count,
    run_until_first,
)
from ..replicas.leases import ACQUIRE_TIMEOUT_SECONDS, RETRY_SECONDS, Lease, make_unavailable_error
from ..replicas.replica import Replica
from ..replicas.routing import Route
from ..replicas.tables import Member
from ..text import UserError
from .dependencies import STAFF_COOKIE, get_bearer_token, list_student_tokens
from .metrics import FORWARDED_REQUESTS
from .middleware import MAX_SMALL_BODY_BYTES
from .responses import make_error_response

_UNROUTED_PATHS = ("/static/", "/healthz", "/metrics")
_MAX_HOP_COUNT = 4
_MAX_SECRET_COUNT = 100


def _list_secrets(connection: HTTPConnection, path: str, body: bytes) -> list[str]:
    """List the request's tokens and keys, including those that it signs in with."""
    secrets = [
        get_bearer_token(connection),
        connection.cookies.get(STAFF_COOKIE, ""),
        *list_student_tokens(connection)[:_MAX_SECRET_COUNT],
    ]
    if path == "/api/me" and len(body) <= MAX_SMALL_BODY_BYTES:
        # The route reports an invalid body.
        with suppress(ValueError, AttributeError, RecursionError):
            credential = json.loads(body)
            secrets += [(credential.get(name) or "").strip() for name in ("token", "key")]
    return list(filter(None, secrets))


def _replay_body(body: bytes, receive: Receive) -> Receive:
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_message() -> Message:
        return messages.pop() if messages else await receive()

    return receive_message


class ReplicaMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._forwarder = Forwarder()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] == "lifespan" or path.startswith(_UNROUTED_PATHS):
            return await self._app(scope, receive, send)
        body = b""
        if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD"):
            # A buffered body can be sent again, and a slow upload does not delay a handover.
            try:
                body = await Request(scope, receive).body()
            except ClientDisconnect:
                return None
            receive = _replay_body(body, receive)
        try:
            await self._dispatch_request(path, body, scope, receive, send)
        except UserError as error:
            if scope["type"] == "websocket":
                return await close_socket(send)
            await make_error_response(HTTPConnection(scope), error)(scope, receive, send)

    async def _dispatch_request(
        self, path: str, body: bytes, scope: Scope, receive: Receive, send: Send
    ) -> None:
        replica: Replica = scope["app"].state.services.replica
        secrets = _list_secrets(HTTPConnection(scope), path, body)
        deadline = monotonic() + ACQUIRE_TIMEOUT_SECONDS
        while True:
            await replica.membership.confirm_membership()
            route, caller = await replica.router.find_route(path, secrets)
            if route.key:
                peer = await replica.leases.resolve_owner(route.key)
            else:
                peer = replica.membership.select_delegate()
            if not peer:
                break
            if monotonic() > deadline or get_hop_count(scope) >= _MAX_HOP_COUNT:
                raise make_unavailable_error()
            with suppress(PeerUnreachableError):
                await self._forward_to_peer(replica, peer, body, scope, receive, send)
                return
            await asyncio.sleep(RETRY_SECONDS)
        async with AsyncExitStack() as stack:
            lease = stack.enter_context(replica.leases.use_lease(route.key)) if route.key else None
            if route.second_key:
                await stack.enter_async_context(replica.leases.take_lease(route.second_key))
            await replica.router.refresh_caller(path, secrets, route, caller)
            if scope["type"] == "websocket" and lease:
                stack.enter_context(replica.watch_tokens(secrets))
                await self._serve_socket(lease, scope, receive, send)
            else:
                await self._serve_request(replica, route, scope, receive, send)

    async def _forward_to_peer(
        self,
        replica: Replica,
        peer: Member,
        body: bytes,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        FORWARDED_REQUESTS.inc()
        if scope["type"] == "websocket":
            relay = self._forwarder.forward_socket(peer.address, scope, receive, send)
        else:
            relay = self._forwarder.forward_request(peer.address, scope, body, send)
        with suppress(ConnectionError):
            if await run_until_first(relay, replica.membership.wait_for_removal(peer)) == 0:
                return
        if scope.get("method") == "GET":
            raise PeerUnreachableError
        raise UserError("replicas.errors.interrupted", status=502)

    async def _serve_socket(self, lease: Lease, scope: Scope, receive: Receive, send: Send) -> None:
        async def serve_stream() -> None:
            await self._app(scope, receive, send)

        async def wait_for_release() -> None:
            await lease.releasing.wait()

        if await run_until_first(serve_stream(), wait_for_release()) == 1:
            await close_socket(send)

    async def _serve_request(
        self, replica: Replica, route: Route, scope: Scope, receive: Receive, send: Send
    ) -> None:
        class_id = route.addressed_class_id if scope.get("method") != "GET" else None

        async def send_message(message: Message) -> None:
            if class_id and message["type"] == "http.response.start" and message["status"] < 400:
                # The change itself is durable, so a failure here must not be reported as its own.
                with suppress(UserError):
                    await replica.resources.invalidate_class_copies(class_id)
            await send(message)

        await self._app(scope, receive, send_message)
