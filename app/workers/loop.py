"""The inside of a worker process: a loop that dispatches requests to a service's methods."""

import gc
import logging
import signal
import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from math import inf
from select import select
from socket import socket
from time import monotonic
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from ..data import sklearn_import
from ..text import UserError
from . import ipc
from .idle_cores import IdleCoreMonitor
from .memory import trim_heap

# Replies are sent in batches, because waking the web process for each one is expensive.
_POLL_INTERVAL_SECONDS = 0.008
_MAX_SLEEP_SECONDS = 1
_IMPORT_POLL_SECONDS = 0.02
_CLEANUP_DELAY_SECONDS = 1
_LARGE_REPLY_BYTES = 4_000_000

# A command returns this if it replies later, through `WorkerLoop.send_reply`.
DEFERRED = object()

logger = logging.getLogger(__name__)


class RejectedRequestError(Exception):
    """An expected failure that the caller in the web process handles. It is not logged."""


class WorkerService:
    """The commands of a worker, as methods. Subclasses add commands and periodic work.

    A command that returns a generator becomes a task. The loop advances it once per round, and
    sends each yielded value as progress and the return value as the result.
    """

    def __init__(self, loop: WorkerLoop) -> None:
        self.loop = loop

    def run_round(self) -> float:
        """Do one round of periodic work. Return the monotonic time when the next is due."""
        return inf

    def call_function(self, function: Callable[..., object], *arguments: object) -> object:
        self.loop.schedule_cleanup()
        return function(*arguments)

    def cancel_request(self, request_id: int) -> None:
        self.loop.cancel_task(request_id)


type ServiceFactory = Callable[[WorkerLoop], WorkerService]


class WorkerLoop:
    def __init__(
        self, connection: socket, create_service: ServiceFactory, background: bool
    ) -> None:
        self.background = background
        self.current_request_id = ipc.NOTIFICATION_ID
        self._tasks: dict[int, Generator[object, None, object]] = {}
        self._awaiting_import: dict[int, tuple[str, tuple[Any, ...]]] = {}
        self._connection = connection
        self._decoder = ipc.MessageDecoder()
        self._send_buffer = bytearray()
        self._polled_at = 0.0
        self._cleanup_at = inf
        self._service = create_service(self)

    def serve_forever(self) -> None:
        idle_cores = IdleCoreMonitor() if self.background else None
        while True:
            if idle_cores:
                idle_cores.update_thread_count()
            while self._awaiting_import and sklearn_import.start_import().done():
                request_id = next(iter(self._awaiting_import))
                self._dispatch_request(request_id, *self._awaiting_import.pop(request_id))
            if monotonic() > self._cleanup_at:
                self._cleanup_at = inf
                gc.collect()  # A network's recorded calls form reference cycles.
                trim_heap()
            max_sleep = _IMPORT_POLL_SECONDS if self._awaiting_import else _MAX_SLEEP_SECONDS
            wake_at = min(monotonic() + max_sleep, self._service.run_round())
            for request_id in list(self._tasks):
                self._advance_task(request_id)
                self._poll_requests(0)
            self._poll_requests(0 if self._tasks else max(wake_at - monotonic(), 0))

    def schedule_cleanup(self) -> None:
        """Return unused memory soon. A foreground worker holds nothing large and must not stall."""
        if self.background:
            self._cleanup_at = min(self._cleanup_at, monotonic() + _CLEANUP_DELAY_SECONDS)

    def send_reply(self, request_id: int, kind: int, value: object) -> None:
        self._send_buffer += ipc.encode_message(request_id, kind, value)

    def send_notification(self, value: object) -> None:
        self.send_reply(ipc.NOTIFICATION_ID, ipc.PROGRESS, value)

    def cancel_task(self, request_id: int) -> None:
        self._awaiting_import.pop(request_id, None)
        if task := self._tasks.pop(request_id, None):
            task.close()

    def poll_if_due(self) -> bool:
        """Poll in the middle of a round. Return whether any data was received."""
        return monotonic() > self._polled_at + _POLL_INTERVAL_SECONDS and self._poll_requests(0)

    def _poll_requests(self, timeout: float) -> bool:
        """Send buffered replies and dispatch requests. Return whether any data was received."""
        self.flush_replies()
        self._polled_at = monotonic()
        if not select([self._connection], [], [], timeout)[0]:
            return False
        data = self._connection.recv(1 << 18)
        if not data:
            raise ConnectionResetError
        for request_id, method_name, arguments in self._decoder.decode_messages(data):
            self._dispatch_request(request_id, method_name, arguments)
        self.flush_replies()
        return True

    def _dispatch_request(
        self, request_id: int, method_name: str, arguments: tuple[Any, ...]
    ) -> None:
        self.current_request_id = request_id
        try:
            # A foreground worker serves its other sessions while scikit-learn is imported.
            with sklearn_import.can_retry.set(not self.background):
                result = getattr(self._service, method_name)(*arguments)
            if isinstance(result, Generator):
                self._tasks[request_id] = result
            elif result is not DEFERRED and request_id != ipc.NOTIFICATION_ID:
                self.send_reply(request_id, ipc.RESULT, result)
        except sklearn_import.ImportPendingError:
            self._awaiting_import[request_id] = method_name, arguments
        except Exception as error:
            self._send_error(request_id, error)

    def _advance_task(self, request_id: int) -> None:
        if task := self._tasks.get(request_id):
            try:
                self.send_reply(request_id, ipc.PROGRESS, next(task))
                return
            except StopIteration as stop:
                self.send_reply(request_id, ipc.RESULT, stop.value)
            except Exception as error:
                self._send_error(request_id, error)
            del self._tasks[request_id]

    def flush_replies(self) -> None:
        if self._send_buffer:
            if len(self._send_buffer) > _LARGE_REPLY_BYTES:
                self.schedule_cleanup()
            self._connection.sendall(self._send_buffer)
            self._send_buffer.clear()

    def _send_error(self, request_id: int, error: Exception) -> None:
        if not isinstance(error, UserError | RejectedRequestError):
            logger.error("A request failed in a worker", exc_info=error)
            error = UserError("errors.server.failed", status=500)
        self.send_reply(request_id, ipc.ERROR, error)


def _lower_priority(background: bool) -> None:
    if sys.platform == "win32":
        level = psutil.BELOW_NORMAL_PRIORITY_CLASS if background else psutil.NORMAL_PRIORITY_CLASS
    else:
        # Small increments, so that background work progresses while foreground workers are busy.
        level = min(psutil.Process().nice() + (7 if background else 2), 19)
    psutil.Process().nice(level)


def run_worker(connection: socket, create_service: ServiceFactory, background: bool) -> None:
    """Entry point of a worker process. Returns when the web process closes `connection`."""
    # Ctrl-C reaches the whole process group, but the web process must first collect worker state.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # `select` rejects descriptors above 1023, which a busy web process passes. A copy is low.
    with connection:
        connection = connection.dup()
    loop = WorkerLoop(connection, create_service, background)
    _lower_priority(background)
    threadpool_limits(1)
    # A run reports overflow in its status, so NumPy need not warn.
    np.seterr(all="ignore")
    gc.freeze()
    with connection, suppress(ConnectionError):
        loop.serve_forever()
