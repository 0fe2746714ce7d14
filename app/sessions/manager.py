"""Loads sessions into workers on demand, routes commands to them, and persists their changes."""

import asyncio
import os
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from ..schema.spec import Spec
from ..store.database import Database
from ..store.ownership import Owner, ResourceLock, skip_resource_lock
from ..store.runs import RunRecord
from ..text import UserError
from ..training.run import SpecValidator
from ..workers.clients import DiskRateLimiter, current_client
from ..workers.process import ServiceMethod, WorkerProcess
from .allocator import SessionAllocator
from .checkpoint_writer import CheckpointWriter
from .quotas import NeedsBackgroundWorkerError
from .service import (
    SessionNotLoadedError,
    SessionService,
)
from .session import StatusDict

_ID_BYTES = 16


class SessionManager:
    """The operations on sessions. `SessionAllocator` decides which worker has each one."""

    def __init__(
        self,
        database: Database,
        data_dir: Path,
        worker_count: int,
        memory_units: int,
        disk_limiter: DiskRateLimiter,
    ) -> None:
        self.data_dir = data_dir
        self._writer = CheckpointWriter(database)
        self._allocator = SessionAllocator(
            self._writer, data_dir, worker_count, memory_units, disk_limiter
        )
        self.background_pool = self._allocator.background_pool
        self.lock_resource: ResourceLock = skip_resource_lock
        self._flush_task: asyncio.Task[None] | None = None
        self._disk_limiter = disk_limiter
        self._edit_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def start_workers(self, while_starting: Callable[[], None]) -> None:
        """Return when one worker is ready. `while_starting` runs during its startup."""
        first_worker = self._allocator.foreground_pool.select_worker()
        while_starting()
        await first_worker.call(SessionService.call_function, os.getpid)
        self._allocator.foreground_pool.start_workers()
        self._flush_task = asyncio.create_task(self._writer.flush_periodically())

    async def stop_workers(self) -> None:
        """Save every loaded session, then stop both pools."""
        if self._flush_task:
            self._flush_task.cancel()
        try:
            await asyncio.gather(
                *(
                    worker.call(SessionService.unload_all_sessions)
                    for worker in self._allocator.workers
                ),
                return_exceptions=True,
            )
            await self._writer.flush_pending()
        finally:
            self._allocator.foreground_pool.stop_workers()
            self.background_pool.stop_workers()

    async def create_session(
        self, source: Spec | bytes | None, owner: Owner, *, provisional: bool = False
    ) -> StatusDict:
        """`source` is a spec or a checkpoint. A provisional session is stored once it changes."""
        self._disk_limiter.check_quota(current_client.get())
        session_id = owner.id_prefix + secrets.token_hex(_ID_BYTES)
        pool = self._allocator.select_pool(source)
        async with self.lock_resource(session_id, owner):
            status = await self._allocator.load_session(
                pool, session_id, source, owner, save=not provisional
            )
        if not provisional:
            try:
                await self._writer.flush_pending(session_id)
            except UserError:
                self._writer.discard_pending(session_id)
                if allocation := self._allocator.allocations.get(session_id):
                    self._disk_limiter.refund_bytes(allocation.client, allocation.charged_bytes)
                await self._allocator.discard_session(session_id)
                raise
        return status

    async def ensure_loaded(self, session_id: str) -> WorkerProcess:
        """Return the session's worker, after loading its last checkpoint if necessary."""
        async with self._allocator.get_lock(session_id):
            while not (allocation := self._allocator.allocations.get(session_id)):
                await self._load_stored_session(session_id)
            return allocation.worker

    async def _load_stored_session(self, session_id: str) -> None:
        if owner := await self._writer.load_owner(session_id):
            async with self.lock_resource(session_id, owner):
                if stored := await self._writer.load_with_timeline(session_id):
                    source, owner = stored
                    pool = self._allocator.select_pool(source)
                    await self._allocator.load_session(pool, session_id, source, owner)
                    return
        raise UserError("errors.session.unknown", status=404)

    async def call_session(self, session_id: str, method: ServiceMethod, *arguments: object) -> Any:
        """Call the `SessionService` method with `(session_id, *arguments)` in the right worker."""
        while True:
            worker = await self.ensure_loaded(session_id)
            try:
                return await worker.call(method, session_id, *arguments)
            except NeedsBackgroundWorkerError:
                await self._allocator.move_session(session_id, self.background_pool)
            except SessionNotLoadedError:
                pass  # It was unloaded while the request was in transit.

    async def edit_run(
        self,
        session_id: str,
        spec_guard: SpecValidator | None,
        function: Callable[..., object],
        *arguments: object,
        keep_run: Callable[[RunRecord], Awaitable[str]] | None = None,
    ) -> StatusDict:
        """Call `function(run, *arguments)`, and return when the change is durable.

        `keep_run` stores a run that the edit replaces, before the new checkpoint overwrites it.
        A client whose disk quota is exhausted may still make edits that do not enlarge the run.
        """
        client = current_client.get()
        is_over_quota = self._disk_limiter.is_exhausted(client)
        # One edit at a time, so that a rollback undoes exactly the rejected edit.
        async with self._edit_locks.setdefault(session_id, asyncio.Lock()):
            await self.ensure_loaded(session_id)
            previous = replace(self._allocator.allocations[session_id])
            if self.background_pool in map(self._allocator.select_pool, arguments):
                self._disk_limiter.check_quota(client)
                await self._allocator.move_session(session_id, self.background_pool)
            result = await self._allocator.build_with_eviction(
                session_id,
                client,
                spec_guard,
                lambda policy: self.call_session(
                    session_id,
                    SessionService.edit_run,
                    policy,
                    bool(keep_run),
                    function,
                    *arguments,
                ),
                previous.memory_units,
            )
            try:
                if is_over_quota and result.memory_units > previous.memory_units:
                    self._disk_limiter.check_quota(client)
                if keep_run and result.replaced_run:
                    result.status["kept_run"] = await keep_run(result.replaced_run)
                    await self.call_session(session_id, SessionService.save_edit)
                await self._writer.flush_pending(session_id)
            except Exception:
                await self._allocator.roll_back_edit(session_id, previous)
                raise
            if allocation := self._allocator.allocations.get(session_id):
                allocation.worker.notify(SessionService.commit_edit, session_id)
            if not result.needs_background:
                await self._allocator.move_session(session_id, self._allocator.foreground_pool)
        return result.status

    async def delete_session(self, session_id: str) -> None:
        """Delete the row first, so that a failed write leaves the loaded session as it is."""
        async with self._allocator.get_lock(session_id):
            if not self.is_loaded(session_id) and not await self._writer.load_owner(session_id):
                raise UserError("errors.session.unknown", status=404)
            freed_bytes = await self._writer.delete_session(session_id)
            self._disk_limiter.refund_bytes(current_client.get(), freed_bytes)
            await self._allocator.discard_session(session_id)

    def is_in_background(self, session_id: str) -> bool:
        allocation = self._allocator.allocations.get(session_id)
        return allocation is not None and allocation.worker in self.background_pool.list_workers()

    def is_loaded(self, session_id: str) -> bool:
        return session_id in self._allocator.allocations

    async def find_owner(self, session_id: str) -> Owner | None:
        """Return None if the session does not exist. Does not load the session."""
        if allocation := self._allocator.allocations.get(session_id):
            return allocation.owner
        # A provisional session that is moving between workers has no allocation and no row.
        async with self._allocator.get_lock(session_id):
            allocation = self._allocator.allocations.get(session_id)
            return allocation.owner if allocation else await self._writer.load_owner(session_id)

    async def load_checkpoint(self, session_id: str) -> bytes | None:
        """Return the newest saved checkpoint, without its timeline. Does not load the session."""
        stored = await self._writer.load_session(session_id)
        return stored.checkpoint if stored else None

    async def flush_checkpoint(self, session_id: str) -> None:
        await self._writer.flush_pending(session_id)

    async def read_loaded_sessions[Argument, Result](
        self,
        function: Callable[[Any, str, bool, Argument], Result | None],
        arguments: Mapping[str, Argument],
    ) -> dict[str, Result]:
        """Call `function(run, session_id, is_running, arguments[session_id])` in the workers.

        Omits sessions that are not loaded and results that are None. Does not reset idle timers.
        """
        batches: dict[WorkerProcess, dict[str, Argument]] = {}
        for session_id, argument in arguments.items():
            if allocation := self._allocator.allocations.get(session_id):
                batches.setdefault(allocation.worker, {})[session_id] = argument
        replies = await asyncio.gather(
            *(
                worker.call(SessionService.read_sessions, function, batch)
                for worker, batch in batches.items()
            )
        )
        return {session_id: result for reply in replies for session_id, result in reply.items()}

    def get_active_owners(self) -> dict[str, Owner]:
        """Return the owner of each session that is loaded or has a pending write."""
        return self._writer.get_pending_owners() | {
            key: allocation.owner for key, allocation in self._allocator.allocations.items()
        }

    def list_memory_units(self) -> list[int]:
        return [allocation.memory_units for allocation in self._allocator.allocations.values()]

    async def pause_sessions(self, matches: Callable[[Owner], bool]) -> None:
        """Pause every loaded session whose owner `matches`."""
        await self.pause_sessions_by_id(
            [key for key, owner in self.get_active_owners().items() if matches(owner)]
        )

    async def pause_sessions_by_id(self, session_ids: list[str]) -> None:
        await self._allocator.call_loaded_sessions(SessionService.pause_training, session_ids)

    async def unload_sessions(self, session_ids: list[str]) -> None:
        """Return when the sessions are durable and in no worker."""
        await self._allocator.call_loaded_sessions(SessionService.save_and_unload, session_ids)
        await self._writer.flush_pending()

    def transfer_sessions(self, source_id: str, target_id: str) -> None:
        """Give the loaded and pending sessions of the student `source_id` to `target_id`."""
        for allocation in self._allocator.allocations.values():
            allocation.owner = allocation.owner.reassign_student(source_id, target_id)
        self._writer.transfer_pending(source_id, target_id)

    async def delete_sessions(self, matches: Callable[[Owner], bool]) -> None:
        """Delete every session that is loaded or has a pending write, if its owner `matches`."""
        for session_id, owner in self.get_active_owners().items():
            if matches(owner):
                # A concurrent request may have deleted it.
                with suppress(UserError):
                    await self.delete_session(session_id)
