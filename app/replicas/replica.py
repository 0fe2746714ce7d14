"""The parts of one replica, its periodic tasks, and its departure."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress

from sqlalchemy import select

from ..classroom.credentials import hash_secret
from ..classroom.hand_ins import HandInService
from ..classroom.service import ClassroomService
from ..experiments.scheduler import ExperimentScheduler
from ..sessions.manager import SessionManager
from ..store.classes import tokens
from ..store.database import Database
from ..store.ownership import Owner
from ..text import UserError
from . import tables
from .leases import LeaseManager
from .membership import HEARTBEAT_SECONDS, Membership
from .resources import LeasedResources, get_lease_key
from .routing import RequestRouter

_MAINTENANCE_SECONDS = 2

logger = logging.getLogger(__name__)


async def _repeat_periodically(function: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await function()
        except UserError:
            pass  # The database has logged its failure.
        except Exception:
            logger.exception("A periodic task of this replica failed")
        await asyncio.sleep(seconds)


class Replica:
    def __init__(
        self,
        database: Database,
        sessions: SessionManager,
        classroom: ClassroomService,
        scheduler: ExperimentScheduler,
        hand_ins: HandInService,
    ) -> None:
        self._database, self._credentials = database, classroom.credentials
        self.membership = Membership(database)
        self.resources = LeasedResources(database, sessions, classroom, scheduler, hand_ins)
        self.leases = LeaseManager(database, self.membership, self.resources)
        self.router = RequestRouter(database, classroom, self.resources)
        self._stream_digests: Counter[str] = Counter()
        sessions.lock_resource = scheduler.lock_resource = self._lock_resource

    def _lock_resource(self, resource_id: str, owner: Owner) -> AbstractAsyncContextManager[None]:
        return self.leases.take_lease(get_lease_key(owner.class_id, resource_id))

    @asynccontextmanager
    async def run_tasks(self, host: str, port: int) -> AsyncIterator[None]:
        await self.membership.join_cluster(host, port)
        tasks = [
            asyncio.create_task(_repeat_periodically(function, seconds))
            for function, seconds in (
                (self.membership.send_heartbeat, HEARTBEAT_SECONDS),
                (self._release_leases, HEARTBEAT_SECONDS),
                (self._adopt_tasks, _MAINTENANCE_SECONDS),
                (self._revoke_stream_tokens, _MAINTENANCE_SECONDS),
            )
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    async def leave_cluster(self) -> None:
        """Save and release everything. Requests that arrive from now on are forwarded."""
        with suppress(UserError):
            await self.membership.announce_leaving()
        if self.membership.select_delegate():
            await self.leases.release_leases(self.leases.list_keys())

    @contextmanager
    def watch_tokens(self, secrets: list[str]) -> Iterator[None]:
        """Notice when another replica revokes one of the `secrets` of an open stream."""
        digests = Counter(map(hash_secret, secrets))
        self._stream_digests.update(digests)
        try:
            yield
        finally:
            self._stream_digests -= digests

    async def _revoke_stream_tokens(self) -> None:
        if digests := set(self._stream_digests):
            query = select(tokens.c.digest).where(tokens.c.digest.in_(digests))
            stored = await self._database.read(lambda connection: set(connection.scalars(query)))
            self._credentials.replace_tokens(digests - stored, [])

    async def _release_leases(self) -> None:
        requested = await self._database.read(tables.list_requested_keys, self.membership.id)
        await self.leases.release_leases({*requested, *self.leases.list_idle_keys()})

    async def _adopt_tasks(self) -> None:
        """Resume the experiments and scoring of a replica that has gone, without any request."""
        for key in await self.resources.list_unfinished_keys() - self.resources.list_active_keys():
            if not self.membership.is_leaving and not await self.leases.resolve_owner(key):
                with self.leases.use_lease(key):
                    await self.resources.resume_tasks(key)
