"""A session's WebSocket: it sends frames, and receives acknowledgements and subscriptions."""

import asyncio
from collections import deque
from time import monotonic
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from ...probes.views import get_views
from ...schema.fields import StrictModel, convert_validation_errors, parse_model
from ...sessions.relay import StreamRelay
from ...sessions.subscriber import ViewParameters
from ...text import UserError
from ..dependencies import ServicesDep, SessionDep, SessionOwnerDep
from ..metrics import FRAME_LAG
from ..routing import Router
from ..streaming import serve_socket

router = Router()

_MAX_QUEUED_FRAMES = 4


class SubscribeMessage(StrictModel):
    views: dict[str, dict[str, Any] | None]


def _parse_subscriptions(text: str) -> ViewParameters:
    try:
        requested = SubscribeMessage.model_validate_json(text).views
    except ValidationError as error:
        raise convert_validation_errors(error.errors()) from None
    views = get_views()
    if not requested.keys() <= views.keys():
        raise UserError("errors.invalid.literal_error", field="views", expected=", ".join(views))
    return {
        name: None if params is None else parse_model(views[name].params, params)
        for name, params in requested.items()
    }


async def _receive_messages(
    socket: WebSocket, relay: StreamRelay, frame_times: deque[float]
) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        text = message.get("text") or ""
        if text == "ack":
            relay.acknowledge_frame()
            if frame_times:
                FRAME_LAG.observe(monotonic() - frame_times.popleft())
        else:
            relay.update_subscriptions(_parse_subscriptions(text))
    raise WebSocketDisconnect


async def _send_frames(socket: WebSocket, frames: asyncio.Queue[bytes]) -> None:
    while True:
        await socket.send_bytes(await frames.get())


@router.websocket("/api/sessions/{session_id}/stream")
async def stream_session(
    socket: WebSocket,
    services: ServicesDep,
    session: SessionDep,
    owner: SessionOwnerDep,
    subscribe: str = '{"views": {"boundary": {}}}',
) -> None:
    """`subscribe` is the first subscription, so that the first frame already holds its views."""
    relay = StreamRelay(session.manager, session.id, _parse_subscriptions(subscribe))
    frames: asyncio.Queue[bytes] = asyncio.Queue()
    frame_times: deque[float] = deque(maxlen=_MAX_QUEUED_FRAMES)  # Of unacknowledged frames.

    def enqueue_frame(frame: bytes) -> None:
        # Only a client that acknowledges frames it has not read can fill the queue.
        if frames.qsize() < _MAX_QUEUED_FRAMES:
            frames.put_nowait(frame)
            frame_times.append(monotonic())

    await serve_socket(
        socket,
        services,
        owner,
        relay.relay_frames(enqueue_frame),
        _send_frames(socket, frames),
        _receive_messages(socket, relay, frame_times),
    )
