"""Relays a session's frames to one client, and resubscribes when the session changes worker."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from ..text import UserError
from ..workers.process import ServiceMethod, WorkerProcess
from .manager import SessionManager
from .service import SessionNotLoadedError, SessionService
from .subscriber import MAX_UNACKNOWLEDGED_FRAMES, ViewParameters

_RETRY_SECONDS = 0.05


class StreamRelay:
    def __init__(self, manager: SessionManager, session_id: str, views: ViewParameters) -> None:
        self._manager, self._session_id, self._views = manager, session_id, views
        self._active_request: tuple[WorkerProcess, int] | None = None
        self._unacknowledged_count = 0

    async def relay_frames(self, on_frame: Callable[[bytes], None]) -> None:
        """Run until cancelled. Raises `UserError` if the session is deleted."""

        def relay_frame(frame: bytes) -> None:
            self._unacknowledged_count += 1
            on_frame(frame)

        while True:
            worker = await self._manager.ensure_loaded(self._session_id)
            request_id, future = worker.start_request(
                SessionService.add_subscriber,
                self._session_id,
                self._views,
                on_progress=relay_frame,
            )
            self._active_request = worker, request_id
            try:
                with suppress(SessionNotLoadedError):
                    await future
            except UserError as error:
                # 503 means that the worker exited. The next iteration reloads the session.
                if error.status != 503:
                    raise
            finally:
                self._notify_worker(SessionService.remove_subscriber)
            await asyncio.sleep(_RETRY_SECONDS)

    def _notify_worker(self, method: ServiceMethod, *arguments: object, lazy: bool = False) -> None:
        if self._active_request:
            worker, request_id = self._active_request
            worker.notify(method, self._session_id, request_id, *arguments, lazy=lazy)

    def acknowledge_frame(self) -> None:
        if self._unacknowledged_count:
            # While the worker may still send a frame, that frame's arrival delivers this call.
            lazy = self._unacknowledged_count < MAX_UNACKNOWLEDGED_FRAMES
            self._unacknowledged_count -= 1
            self._notify_worker(SessionService.acknowledge_frame, monotonic(), lazy=lazy)

    def update_subscriptions(self, views: ViewParameters) -> None:
        self._views |= views
        self._notify_worker(SessionService.update_subscriptions, views)
