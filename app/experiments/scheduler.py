"""Schedules the ensembles of all experiments in time slices, and stores each slice's result."""

import asyncio
import json
import logging
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from ..store import experiments as store
from ..store.database import Database
from ..store.ownership import Owner, ResourceLock, skip_resource_lock
from ..text import LANGUAGES, UserError
from ..workers.clients import (
    ADDRESS_FRACTION,
    BROWSER_FRACTION,
    Client,
    DiskRateLimiter,
    current_client,
)
from ..workers.jobs import JobRunner
from ..workers.process import WorkerPool
from .ensemble import EnsembleCheckpoint, train_time_slice
from .outcomes import ExperimentSnapshot
from .planning import plan_experiment
from .schema import Experiment

MAX_UNFINISHED = 160
_TIME_SLICE_SECONDS = 2.0
# Several ensembles share a core, so that the curves of compared variants grow together.
_ENSEMBLES_PER_CORE = 3
_MAX_ATTEMPTS = 3
_WRITE_RETRY_SECONDS = 2
_ID_BYTES = 16

logger = logging.getLogger(__name__)


@dataclass
class ExperimentRecord:
    """`latest_outcomes` may be newer than the outcomes in `checkpoints`."""

    id: str
    owner: Owner
    plan: bytes
    ensemble_count: int
    state: str = "queued"
    failure: dict[str, str] | None = None  # The error message in each language.
    checkpoints: dict[int, EnsembleCheckpoint] = field(default_factory=dict)
    latest_outcomes: dict[int, bytes] = field(default_factory=dict)
    client: Client = field(default_factory=Client)  # Not stored, so it is lost on restart.

    def take_snapshot(self) -> ExperimentSnapshot:
        return ExperimentSnapshot(self.state, self.plan, dict(self.latest_outcomes))

    def has_finished(self, index: int) -> bool:
        return index in self.checkpoints and self.checkpoints[index].trainer is None


@dataclass(frozen=True)
class _ActiveExperiment:
    record: ExperimentRecord
    train_task: asyncio.Task[None]
    finalize_task: asyncio.Task[None]


def _translate_error(error: UserError) -> dict[str, str]:
    return {language: error.translate(language) for language in LANGUAGES}


class ExperimentScheduler:
    """An experiment gets no new time slice while `is_paused(owner)` is true."""

    def __init__(
        self,
        database: Database,
        jobs: JobRunner,
        background_pool: WorkerPool,
        disk_limiter: DiskRateLimiter,
        data_dir: Path,
        is_paused: Callable[[Owner], bool],
    ) -> None:
        self._database, self._jobs, self._pool = database, jobs, background_pool
        self._disk_limiter, self._data_dir, self._is_paused = disk_limiter, data_dir, is_paused
        self._slot_count = background_pool.size * _ENSEMBLES_PER_CORE
        self._slots = asyncio.Semaphore(self._slot_count)
        self._client_slots: WeakValueDictionary[Client, asyncio.Semaphore] = WeakValueDictionary()
        self._active: dict[str, _ActiveExperiment] = {}
        self._unpaused = asyncio.Event()
        self.lock_resource: ResourceLock = skip_resource_lock

    async def resume_unfinished(self) -> None:
        for experiment_id in await self._database.read(store.list_unfinished_experiments):
            await self.resume_experiment(experiment_id)

    async def resume_experiment(self, experiment_id: str) -> None:
        record = await self.get_experiment(experiment_id)
        if record.state == "queued":
            self._start_experiment(record)

    def get_active_owners(self) -> dict[str, Owner]:
        return {key: active.record.owner for key, active in self._active.items()}

    async def stop_tasks(self) -> None:
        await self.suspend_experiments(list(self._active))

    async def suspend_experiments(self, experiment_ids: Iterable[str]) -> None:
        """Stop active experiments. They keep their stored state, for `resume_experiment`."""
        tasks = [
            task
            for active in map(self._active.pop, experiment_ids)
            for task in (active.finalize_task, active.train_task)
        ]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def start_workers(self) -> None:
        """Start the workers in advance, so that the first ensemble does not wait for them."""
        self._pool.start_workers()

    def notify_unpaused(self) -> None:
        """Make waiting experiments evaluate `is_paused` again."""
        self._unpaused.set()
        self._unpaused.clear()

    async def create_experiment(self, experiment: Experiment, owner: Owner) -> str:
        """Plan, store and start `experiment`. Return its id."""
        client = current_client.get()
        self.start_workers()
        plan = await self._jobs.run_job(
            plan_experiment, experiment, self._data_dir, self._pool.size
        )
        self._check_quota(client)
        experiment_id = owner.id_prefix + secrets.token_hex(_ID_BYTES)
        record = ExperimentRecord(
            experiment_id, owner, plan.dump(), len(plan.stacks), client=client
        )
        self._disk_limiter.charge_bytes(client, len(record.plan))
        async with self.lock_resource(record.id, owner):
            await self._database.write(
                store.add_experiment, record.id, record.plan, record.ensemble_count, owner
            )
            self._start_experiment(record)
        return record.id

    async def get_experiment(self, experiment_id: str, wait_seconds: float = 0) -> ExperimentRecord:
        """Return its record, after waiting up to `wait_seconds` for it to end."""
        if active := self._active.get(experiment_id):
            if wait_seconds:
                await asyncio.wait([active.finalize_task], timeout=wait_seconds)
            return active.record
        stored = await self._database.read(store.load_experiment, experiment_id)
        if not stored:
            raise UserError("experiments.errors.unknown", status=404)
        row, ensemble_rows = stored
        checkpoints = {
            ensemble.stack: EnsembleCheckpoint(ensemble.outcomes, ensemble.trainer)
            for ensemble in ensemble_rows
        }
        return ExperimentRecord(
            row.id,
            Owner.from_row(row),
            row.plan,
            row.stack_count,
            row.state,
            json.loads(row.failure or "null"),
            checkpoints,
            {index: checkpoint.outcomes for index, checkpoint in checkpoints.items()},
        )

    async def cancel_experiment(self, experiment_id: str) -> None:
        """Stop it if it is active. Partial results are kept."""
        if active := self._active.get(experiment_id):
            active.train_task.cancel()
            await asyncio.shield(active.finalize_task)

    async def cancel_experiments(self, matches: Callable[[Owner], bool]) -> None:
        """Cancel every active experiment whose owner `matches`."""
        await asyncio.gather(
            *(
                self.cancel_experiment(experiment_id)
                for experiment_id, active in self._active.items()
                if matches(active.record.owner)
            )
        )

    def transfer_experiments(self, source_id: str, target_id: str) -> None:
        """Give the active experiments of the student `source_id` to `target_id`."""
        for active in self._active.values():
            active.record.owner = active.record.owner.reassign_student(source_id, target_id)

    async def delete_experiment(self, experiment_id: str) -> None:
        await self.cancel_experiment(experiment_id)
        record = await self.get_experiment(experiment_id)
        await self._database.write(store.delete_experiment, experiment_id)
        byte_count = len(record.plan) + sum(map(len, record.latest_outcomes.values()))
        self._disk_limiter.refund_bytes(current_client.get(), byte_count)

    def _check_quota(self, client: Client) -> None:
        self._disk_limiter.check_quota(client)
        clients = [active.record.client for active in self._active.values()]
        if clients.count(client) >= (limit := int(MAX_UNFINISHED * BROWSER_FRACTION)):
            raise UserError("experiments.errors.unfinished", status=429, most=limit)
        address_count = sum(other.group == client.group for other in clients)
        if len(clients) >= MAX_UNFINISHED or address_count >= MAX_UNFINISHED * ADDRESS_FRACTION:
            raise UserError("errors.server.full", status=503)

    def _start_experiment(self, record: ExperimentRecord) -> None:
        if record.id in self._active:
            return
        train_task = asyncio.create_task(self._train_experiment(record))
        finalize_task = asyncio.create_task(self._finalize_experiment(record, train_task))
        self._active[record.id] = _ActiveExperiment(record, train_task, finalize_task)

    async def _train_experiment(self, record: ExperimentRecord) -> None:
        queue = (index for index in range(record.ensemble_count) if not record.has_finished(index))
        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(min(self._slot_count, record.ensemble_count)):
                    tasks.create_task(self._train_ensembles(record, queue))
        except* UserError as errors:
            error = errors.exceptions[0]
            assert isinstance(error, UserError)
            record.failure = _translate_error(error)

    async def _train_ensembles(self, record: ExperimentRecord, queue: Iterator[int]) -> None:
        for index in queue:
            failure_count = 0
            while not record.has_finished(index):
                try:
                    await self._run_time_slice(record, index)
                    failure_count = 0
                except UserError as error:
                    # After a worker exits (503), retry from the ensemble's last checkpoint.
                    failure_count += 1
                    if error.status != 503 or failure_count == _MAX_ATTEMPTS:
                        raise

    async def _run_time_slice(self, record: ExperimentRecord, index: int) -> None:
        def on_progress(outcomes: bytes | None) -> None:
            if outcomes:
                record.latest_outcomes[index] = outcomes

        # All experiments of one client together queue no more slices than a single one can.
        client_slots = self._client_slots.setdefault(
            record.client, asyncio.Semaphore(self._slot_count)
        )
        while self._is_paused(record.owner):
            await self._unpaused.wait()
        async with client_slots, self._slots:
            if self._is_paused(record.owner):
                return  # It was paused while it waited for a slot.
            record.state = "running"
            checkpoint = await self._jobs.run_incremental_job(
                train_time_slice,
                _TIME_SLICE_SECONDS,
                record.plan,
                index,
                self._data_dir,
                record.checkpoints.get(index),
                on_progress=on_progress,
            )
        record.latest_outcomes[index] = checkpoint.outcomes
        if index not in record.checkpoints:
            byte_count = len(checkpoint.outcomes) + len(checkpoint.trainer or b"")
            self._disk_limiter.charge_bytes(record.client, byte_count)
        while not await self._try_save_ensemble(record.id, index, checkpoint):  # noqa: ASYNC110
            await asyncio.sleep(_WRITE_RETRY_SECONDS)
        record.checkpoints[index] = checkpoint

    async def _try_save_ensemble(
        self, experiment_id: str, index: int, checkpoint: EnsembleCheckpoint
    ) -> bool:
        """Return False while the database is full or unreachable, which is no reason to fail."""
        with suppress(UserError):
            await self._database.write(
                store.save_ensemble, experiment_id, index, checkpoint.outcomes, checkpoint.trainer
            )
            return True
        return False

    async def _finalize_experiment(
        self, record: ExperimentRecord, train_task: asyncio.Task[None]
    ) -> None:
        await asyncio.wait([train_task])
        if not train_task.cancelled() and (error := train_task.exception()):
            logger.error("An experiment failed", exc_info=error)
            record.failure = _translate_error(UserError("errors.server.failed"))
        state = "cancelled" if train_task.cancelled() else "failed" if record.failure else "done"
        unsaved = {
            index: outcomes
            for index, outcomes in record.latest_outcomes.items()
            if not record.has_finished(index)
        }
        failure = json.dumps(record.failure)
        # The database logs a failed write, and the experiment resumes after the next restart.
        with suppress(UserError):
            await self._database.write(store.finish_experiment, record.id, state, failure, unsaved)
            del self._active[record.id]
        record.state = state
