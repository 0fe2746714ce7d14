"""Places sessions in workers within the memory quotas, and receives their checkpoints."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from ..store.ownership import Owner
from ..store.sessions import StoredSession
from ..text import UserError
from ..training.run import SpecValidator
from ..training.timeline_parts import SplitCheckpoint
from ..workers.clients import Client, DiskRateLimiter, current_client
from ..workers.ipc import PickledValue
from ..workers.loop import RejectedRequestError
from ..workers.process import ServiceMethod, WorkerPool, WorkerProcess
from .checkpoint_writer import CheckpointWriter
from .quotas import AdmissionPolicy, CapacityError, NeedsBackgroundWorkerError, list_memory_quotas
from .service import (
    BuildResult,
    SessionNotification,
    SessionNotLoadedError,
    SessionService,
    SessionSource,
)
from .session import StatusDict, TrainingRequest

# To free memory, unload sessions that are idle for each of these durations, in order.
_EVICTION_IDLE_SECONDS = (30.0, 0.0)
_MAX_FOREGROUND_CHECKPOINT_BYTES = 2_000_000


@dataclass
class SessionAllocation:
    """The web process's record of a loaded session."""

    worker: WorkerProcess
    owner: Owner
    client: Client
    charged_bytes: int  # The largest stored size so far.
    part_sizes: dict[str, int]
    memory_units: int = 1
    is_deleted: bool = False


def _measure_source(source: object) -> tuple[int, dict[str, int]]:
    """Return the total size of a checkpoint and the sizes of its parts. A spec has neither."""
    if not isinstance(source, SplitCheckpoint):
        return len(source) if isinstance(source, bytes) else 0, {}
    part_sizes = {key: len(part) for key, part in source.parts.items()}
    return len(source.checkpoint) + sum(part_sizes.values()), part_sizes


class SessionAllocator:
    """Small sessions share the foreground workers. Large ones run in the background workers."""

    def __init__(
        self,
        writer: CheckpointWriter,
        data_dir: Path,
        worker_count: int,
        memory_units: int,
        disk_limiter: DiskRateLimiter,
    ) -> None:
        create_pool = partial(
            WorkerPool,
            worker_count,
            partial(SessionService, data_dir),
            on_notification=self._on_notification,
            on_exit=self._on_worker_exit,
            get_extra_load=lambda worker: len(self._list_session_ids(worker)),
        )
        self.background_pool = create_pool(background=True)
        self.foreground_pool = create_pool(background=False)
        self._memory_units = memory_units
        self.allocations: dict[str, SessionAllocation] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._writer, self._disk_limiter = writer, disk_limiter

    @property
    def workers(self) -> list[WorkerProcess]:
        return self.foreground_pool.list_workers() + self.background_pool.list_workers()

    def _list_session_ids(self, worker: WorkerProcess) -> list[str]:
        return [key for key, allocation in self.allocations.items() if allocation.worker is worker]

    def _on_worker_exit(self, worker: WorkerProcess) -> None:
        for session_id in self._list_session_ids(worker):
            del self.allocations[session_id]

    def _on_notification(self, notification: SessionNotification) -> None:
        session_id, checkpoint = notification.session_id, notification.checkpoint
        allocation = self.allocations[session_id]
        if checkpoint and not allocation.is_deleted:
            parts = notification.parts
            self._writer.set_pending(session_id, StoredSession(checkpoint, allocation.owner, parts))
            allocation.part_sizes = {
                key: len(part) if part else allocation.part_sizes[key]
                for key, part in parts.items()
            }
            byte_count = len(checkpoint) + sum(allocation.part_sizes.values())
            if (growth := byte_count - allocation.charged_bytes) > 0:
                self._disk_limiter.charge_bytes(allocation.client, growth)
                allocation.charged_bytes += growth
        if notification.unloaded:
            del self.allocations[session_id]

    def get_lock(self, session_id: str) -> asyncio.Lock:
        """Return the lock that is held while the session is being loaded, moved or deleted."""
        return self._locks.setdefault(session_id, asyncio.Lock())

    def select_pool(self, source: object) -> WorkerPool:
        """Even decoding a large `source` would block a foreground worker."""
        is_large = isinstance(source, PickledValue) or (
            _measure_source(source)[0] > _MAX_FOREGROUND_CHECKPOINT_BYTES
        )
        return self.background_pool if is_large else self.foreground_pool

    async def build_with_eviction(
        self,
        session_id: str,
        client: Client,
        spec_guard: SpecValidator | None,
        build_network: Callable[[AdmissionPolicy], Awaitable[BuildResult]],
        reserved_units: int = 0,
    ) -> BuildResult:
        """Call `build_network`. On `CapacityError`, unload idle sessions and retry.

        The session already holds `reserved_units`, so that many are always available to it.
        """
        for idle_seconds in (*_EVICTION_IDLE_SECONDS, None):
            usage = {
                other_id: (allocation.client, allocation.memory_units)
                for other_id, allocation in self.allocations.items()
                if other_id != session_id
            }
            quotas = list_memory_quotas(client, usage, self._memory_units)
            available_units = max(min(quota.available_units for quota in quotas), reserved_units)
            max_units = min(quota.max_units for quota in quotas)
            try:
                result = await build_network(
                    AdmissionPolicy(client, available_units, max_units, spec_guard)
                )
            except CapacityError as error:
                if idle_seconds is not None:
                    # A client that exceeds only its own quota evicts only its own sessions.
                    session_ids = next(
                        list(quota.usage)
                        for quota in quotas
                        if quota.available_units < error.required_units
                    )
                    method = SessionService.unload_idle_sessions
                    await asyncio.gather(
                        *(worker.call(method, idle_seconds, session_ids) for worker in self.workers)
                    )
                continue
            if allocation := self.allocations.get(session_id):
                allocation.memory_units = result.memory_units
            return result
        raise UserError("errors.server.full", status=503)

    async def load_session(
        self,
        pool: WorkerPool,
        session_id: str,
        source: SessionSource,
        owner: Owner,
        *,
        save: bool = False,
        request: TrainingRequest | None = None,
    ) -> StatusDict:
        client = current_client.get()
        charged_bytes, part_sizes = (0, {}) if save else _measure_source(source)

        async def load_in_pool(policy: AdmissionPolicy, pool: WorkerPool = pool) -> BuildResult:
            if policy.available_units < 1:
                raise CapacityError(1)
            worker = pool.select_worker()
            self.allocations[session_id] = SessionAllocation(
                worker, owner, client, charged_bytes, part_sizes
            )
            try:
                result: BuildResult = await worker.call(
                    SessionService.load_session, session_id, source, policy, save, request
                )
            except (UserError, RejectedRequestError) as error:
                self.allocations.pop(session_id, None)
                if not isinstance(error, NeedsBackgroundWorkerError):
                    raise
                return await load_in_pool(policy, self.background_pool)
            return result

        return (await self.build_with_eviction(session_id, client, None, load_in_pool)).status

    async def move_session(self, session_id: str, pool: WorkerPool) -> None:
        async with self.get_lock(session_id):
            allocation = self.allocations.get(session_id)
            if not allocation or allocation.worker in pool.list_workers():
                return
            if state := await allocation.worker.call(SessionService.transfer_session, session_id):
                checkpoint, request = state
                await self.load_session(
                    pool, session_id, checkpoint, allocation.owner, request=request
                )

    async def roll_back_edit(self, session_id: str, previous: SessionAllocation) -> None:
        if allocation := self.allocations.get(session_id):
            edit_bytes = allocation.charged_bytes - previous.charged_bytes
            self._disk_limiter.refund_bytes(allocation.client, edit_bytes)
            allocation.charged_bytes = previous.charged_bytes
            allocation.memory_units = previous.memory_units
            await allocation.worker.call(SessionService.roll_back_edit, session_id)

    async def discard_session(self, session_id: str) -> None:
        """Unload a session that has no row, and ignore its checkpoints that are in transit."""
        if allocation := self.allocations.get(session_id):
            allocation.is_deleted = True
            await allocation.worker.call(SessionService.discard_session, session_id)

    async def call_loaded_sessions(self, method: ServiceMethod, session_ids: list[str]) -> None:
        """Call `method(session_id)` for each of the sessions that is loaded."""

        async def call_if_loaded(session_id: str) -> None:
            if allocation := self.allocations.get(session_id):
                with suppress(SessionNotLoadedError):
                    await allocation.worker.call(method, session_id)

        await asyncio.gather(*map(call_if_loaded, session_ids))
