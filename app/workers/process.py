"""Worker processes and pools of them, as the web process uses them."""

import asyncio
import multiprocessing
import socket
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from ..text import UserError
from . import ipc
from .loop import ServiceFactory, WorkerService, run_worker

type ProgressCallback = Callable[[Any], None]
# A method of the worker's service class, such as `WorkerService.call_function`. Its name is sent.
type ServiceMethod = Callable[..., object]

_request_ids = count(ipc.NOTIFICATION_ID + 1)


class WorkerProcess(asyncio.Protocol):
    """Starts a worker process and calls the methods of its service."""

    def __init__(
        self,
        create_service: ServiceFactory,
        background: bool,
        on_notification: Callable[[Any], None],
        on_exit: Callable[[WorkerProcess], None],
    ) -> None:
        self._on_notification, self._on_exit = on_notification, on_exit
        self._pending: dict[int, tuple[asyncio.Future[Any], ProgressCallback | None]] = {}
        self._decoder = ipc.MessageDecoder()
        self._unsent_messages: list[bytes] = []
        self._transport: asyncio.Transport | None = None
        parent_socket, child_socket = socket.socketpair()
        with child_socket:
            # Spawn is portable, and inherits neither the event loop nor database connections.
            self._process = multiprocessing.get_context("spawn").Process(
                target=run_worker, args=(child_socket, create_service, background), daemon=True
            )
            self._process.start()
        self._loop = asyncio.get_running_loop()
        self._connect_task = self._loop.create_task(
            self._loop.create_connection(lambda: self, sock=parent_socket)
        )

    @property
    def pending_count(self) -> int:
        return len(self._pending)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._flush_messages()

    def data_received(self, data: bytes) -> None:
        self._flush_messages()
        for request_id, kind, value in self._decoder.decode_messages(data):
            if request_id == ipc.NOTIFICATION_ID:
                if kind == ipc.PROGRESS:
                    self._on_notification(value)
                continue
            future, on_progress = self._pending.get(request_id, (None, None))
            if future is None or future.done():
                continue
            if kind == ipc.RESULT:
                future.set_result(value)
            elif kind == ipc.ERROR:
                future.set_exception(value)
            elif on_progress:
                on_progress(value)

    def connection_lost(self, exc: Exception | None) -> None:
        self.kill()
        self._on_exit(self)
        for future, _ in self._pending.values():
            if not future.done():
                future.set_exception(UserError("errors.server.worker_lost", status=503))

    def _enqueue_request(
        self, request_id: int, method: ServiceMethod, arguments: tuple[object, ...]
    ) -> None:
        self._unsent_messages.append(ipc.encode_message(request_id, method.__name__, arguments))

    def _flush_messages(self) -> None:
        if self._transport and self._unsent_messages:
            messages, self._unsent_messages = self._unsent_messages, []
            if not self._transport.is_closing():
                self._transport.write(b"".join(messages))

    def notify(self, method: ServiceMethod, *arguments: object, lazy: bool = False) -> None:
        """Call `method` in the worker and discard its result.

        A `lazy` call does not wake the worker: it waits for the next message in either direction.
        """
        self._enqueue_request(ipc.NOTIFICATION_ID, method, arguments)
        if not lazy:
            self._flush_messages()

    def call(
        self, method: ServiceMethod, *arguments: object, on_progress: ProgressCallback | None = None
    ) -> asyncio.Future[Any]:
        """Call `method` in the worker. Cancelling the future closes a generator that it returns."""
        return self.start_request(method, *arguments, on_progress=on_progress)[1]

    def start_request(
        self, method: ServiceMethod, *arguments: object, on_progress: ProgressCallback | None = None
    ) -> tuple[int, asyncio.Future[Any]]:
        """Like `call`, but also return the request id."""
        request_id, future = next(_request_ids), self._loop.create_future()
        self._enqueue_request(request_id, method, arguments)
        self._flush_messages()
        self._pending[request_id] = future, on_progress

        def on_done(_: object) -> None:
            del self._pending[request_id]
            if future.cancelled():
                self.notify(WorkerService.cancel_request, request_id)

        future.add_done_callback(on_done)
        return request_id, future

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        if self._transport:
            self._transport.close()


class WorkerPool:
    """Up to `size` workers, started on demand and replaced on demand after they exit.

    `get_extra_load` returns the load of a worker in addition to its pending requests.
    """

    def __init__(
        self,
        size: int,
        create_service: ServiceFactory,
        *,
        background: bool,
        on_notification: Callable[[Any], None] = lambda value: None,
        on_exit: Callable[[WorkerProcess], None] = lambda worker: None,
        get_extra_load: Callable[[WorkerProcess], int] = lambda worker: 0,
    ) -> None:
        self.size = size
        self._workers: list[WorkerProcess] = []
        self._create_service, self._background = create_service, background
        self._on_notification, self._on_exit = on_notification, on_exit
        self._get_extra_load = get_extra_load

    def _start_worker(self) -> WorkerProcess:
        worker = WorkerProcess(
            self._create_service, self._background, self._on_notification, self._remove_worker
        )
        self._workers.append(worker)
        return worker

    def _remove_worker(self, worker: WorkerProcess) -> None:
        with suppress(ValueError):  # `stop_worker` has removed it.
            self._workers.remove(worker)
        self._on_exit(worker)

    def _get_load(self, worker: WorkerProcess) -> int:
        return worker.pending_count + self._get_extra_load(worker)

    def list_workers(self) -> list[WorkerProcess]:
        return list(self._workers)

    def start_workers(self) -> None:
        while len(self._workers) < self.size:
            self._start_worker()

    def select_worker(self) -> WorkerProcess:
        """Return the least loaded worker, or a new one if none is idle and `size` allows it."""
        worker = min(self._workers, key=self._get_load, default=None)
        if worker and (not self._get_load(worker) or len(self._workers) == self.size):
            return worker
        return self._start_worker()

    def stop_worker(self, worker: WorkerProcess) -> None:
        """Kill `worker`, and remove it at once so that no later request selects it."""
        self._workers.remove(worker)
        worker.kill()

    def stop_workers(self) -> None:
        for worker in self.list_workers():
            self.stop_worker(worker)
