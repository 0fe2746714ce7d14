"""Runs the tasks of a WebSocket for as long as the caller keeps access."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect

from ..store.ownership import Owner
from ..text import UserError
from .dependencies import watch_access
from .metrics import OPEN_STREAMS
from .responses import get_close_arguments
from .services import Services


async def serve_socket(
    socket: WebSocket, services: Services, owner: Owner, *coroutines: Coroutine[Any, Any, None]
) -> None:
    """Accept `socket` and run `coroutines`. A `UserError` closes it with a code and a reason."""
    await socket.accept()
    OPEN_STREAMS.inc()
    try:
        async with asyncio.TaskGroup() as group:
            for coroutine in (watch_access(socket, services, owner), *coroutines):
                group.create_task(coroutine)
    except* WebSocketDisconnect:
        pass
    except* UserError as errors:
        error = errors.exceptions[0]
        assert isinstance(error, UserError)
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.close(*get_close_arguments(socket, error))
    finally:
        OPEN_STREAMS.dec()
