"""Low-priority jobs: work that would block the web process or a foreground worker."""

import asyncio
from collections.abc import Callable, Generator
from typing import Any
from weakref import WeakValueDictionary

from ..text import UserError
from .clients import Client, current_client
from .loop import WorkerService
from .process import ProgressCallback, WorkerPool

JOB_TIMEOUT_SECONDS = 60
_MAX_PENDING_PER_GROUP = 200  # A whole class may upload at once from one address.


class JobRunner:
    """Runs module-level functions in workers. Functions, arguments and results are pickled."""

    def __init__(self, process_count: int, background_pool: WorkerPool) -> None:
        self._pool = WorkerPool(process_count, WorkerService, background=True)
        self._background_pool = background_pool
        self._process_slots = asyncio.Semaphore(process_count)
        self._pending_groups: list[str] = []
        self._client_locks: WeakValueDictionary[Client, asyncio.Lock] = WeakValueDictionary()

    async def run_job[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Run a job of a few seconds in a dedicated process, which is killed on timeout."""
        client = current_client.get()
        if self._pending_groups.count(client.group) >= _MAX_PENDING_PER_GROUP:
            raise UserError("errors.server.full", status=503)
        self._pending_groups.append(client.group)
        try:
            # One queued job per client, so that other clients never wait for all of its jobs.
            async with self._client_locks.setdefault(client, asyncio.Lock()), self._process_slots:
                worker = self._pool.select_worker()
                future = worker.call(WorkerService.call_function, function, *arguments)
                try:
                    result: Result = await asyncio.wait_for(future, JOB_TIMEOUT_SECONDS)
                except TimeoutError:
                    self._pool.stop_worker(worker)
                    raise UserError("errors.server.too_slow", seconds=JOB_TIMEOUT_SECONDS) from None
                return result
        finally:
            self._pending_groups.remove(client.group)

    async def run_incremental_job[Result](
        self,
        function: Callable[..., Generator[Any, None, Result]],
        *arguments: object,
        on_progress: ProgressCallback | None = None,
    ) -> Result:
        """Run a long job, written as a generator that yields its progress about every 50 ms.

        It shares a background worker with other work, and stops if the awaiting task is cancelled.
        """
        result: Result = await self._background_pool.select_worker().call(
            WorkerService.call_function, function, *arguments, on_progress=on_progress
        )
        return result

    def stop_workers(self) -> None:
        self._pool.stop_workers()
