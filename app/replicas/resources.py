"""What a lease covers, and how it enters and leaves this replica's memory.

A lease covers a class with all its sessions and experiments, or one resource of a visitor.
"""

import asyncio
from collections.abc import Mapping
from weakref import WeakValueDictionary

from sqlalchemy import Connection, select

from ..classroom.hand_ins import HandInService
from ..classroom.service import ClassroomService
from ..experiments.scheduler import ExperimentScheduler
from ..sessions.manager import SessionManager
from ..store.database import Database
from ..store.experiments import experiments
from ..store.hand_ins import list_pending_hand_ins
from .tables import increment_class_version

_CLASS_PREFIX = "class/"


def get_lease_key(class_id: str | None, resource_id: str = "") -> str:
    return _CLASS_PREFIX + class_id if class_id else resource_id


def _list_unfinished_experiments(connection: Connection) -> dict[str, str]:
    """Map the id of each unfinished experiment to its lease key."""
    query = select(experiments.c.id, experiments.c.class_id).filter_by(state="queued")
    rows = connection.execute(query.order_by(experiments.c.created_at))
    return {row.id: get_lease_key(row.class_id, row.id) for row in rows}


class LeasedResources:
    def __init__(
        self,
        database: Database,
        sessions: SessionManager,
        classroom: ClassroomService,
        scheduler: ExperimentScheduler,
        hand_ins: HandInService,
    ) -> None:
        self._database, self._sessions = database, sessions
        self._classroom, self._scheduler, self._hand_ins = classroom, scheduler, hand_ins
        self._owned_class_ids: set[str] = set()
        # The version of each read-only copy of a class. Copies serve to identify callers.
        self._copy_versions: dict[str, int | None] = {}
        self._class_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def refresh_class_copies(self, versions: Mapping[str, int | None]) -> None:
        """Reload the outdated copies. The version of a deleted class is None."""
        for class_id, version in versions.items():
            async with self._class_locks.setdefault(class_id, asyncio.Lock()):
                is_owned = class_id in self._owned_class_ids
                if not is_owned and self._copy_versions.get(class_id, -1) != version:
                    await self._classroom.reload_classroom(class_id)
                    self._copy_versions[class_id] = version

    async def invalidate_class_copies(self, class_id: str) -> None:
        await self._database.write(increment_class_version, class_id)

    async def load_resources(self, key: str) -> None:
        if key.startswith(_CLASS_PREFIX):
            class_id = key.removeprefix(_CLASS_PREFIX)
            # The previous owner may have died between a change and its invalidation.
            await self.invalidate_class_copies(class_id)
            async with self._class_locks.setdefault(class_id, asyncio.Lock()):
                await self._classroom.reload_classroom(class_id)
                self._owned_class_ids.add(class_id)

    async def resume_tasks(self, key: str) -> None:
        unfinished = await self._database.read(_list_unfinished_experiments)
        for experiment_id, experiment_key in unfinished.items():
            if experiment_key == key:
                await self._scheduler.resume_experiment(experiment_id)
        if key.startswith(_CLASS_PREFIX):
            await self._hand_ins.resume_pending(key.removeprefix(_CLASS_PREFIX))

    async def list_unfinished_keys(self) -> set[str]:
        unfinished = await self._database.read(_list_unfinished_experiments)
        pending = await self._database.read(list_pending_hand_ins)
        return {*unfinished.values(), *(get_lease_key(row.class_id) for row in pending)}

    def list_active_keys(self) -> set[str]:
        owners = self._sessions.get_active_owners() | self._scheduler.get_active_owners()
        keys = {get_lease_key(owner.class_id, resource_id) for resource_id, owner in owners.items()}
        return keys.union(map(get_lease_key, self._hand_ins.list_active_class_ids()))

    def _list_session_ids(self, key: str) -> list[str]:
        return [
            session_id
            for session_id, owner in self._sessions.get_active_owners().items()
            if get_lease_key(owner.class_id, session_id) == key
        ]

    async def interrupt_training(self, key: str) -> None:
        """End the requests that wait for a session or an experiment of `key`."""
        await self._scheduler.suspend_experiments(
            [
                experiment_id
                for experiment_id, owner in self._scheduler.get_active_owners().items()
                if get_lease_key(owner.class_id, experiment_id) == key
            ]
        )
        await self._sessions.pause_sessions_by_id(self._list_session_ids(key))

    async def unload_resources(self, key: str) -> None:
        """Return when everything that `key` covers is durable, and none of it is training."""
        await self.interrupt_training(key)
        await self._sessions.unload_sessions(self._list_session_ids(key))
        class_id = key.removeprefix(_CLASS_PREFIX)
        await self._hand_ins.stop_tasks(class_id)
        self._owned_class_ids.discard(class_id)
        self._copy_versions.pop(class_id, None)
