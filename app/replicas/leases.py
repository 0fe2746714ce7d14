"""Acquires and releases leases, so that one replica at a time has a resource in memory."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic
from weakref import WeakValueDictionary

from ..store.database import Database
from ..text import UserError
from . import tables
from .membership import Membership
from .resources import LeasedResources
from .tables import Member

ACQUIRE_TIMEOUT_SECONDS = 15
RETRY_SECONDS = 0.1
# A release waits this long for requests, then interrupts their training and waits again.
_DRAIN_SECONDS = 3
_IDLE_SECONDS = 60

# The keys that the current request holds. It must not wait for their release.
_held_keys: ContextVar[frozenset[str]] = ContextVar("held_keys", default=frozenset())


def make_unavailable_error() -> UserError:
    return UserError("replicas.errors.unavailable", status=503)


@dataclass
class Lease:
    request_count: int = 0
    used_at: float = field(default_factory=monotonic)
    releasing: asyncio.Event = field(default_factory=asyncio.Event)  # Streams close when it is set.

    async def wait_until_unused(self) -> bool:
        deadline = monotonic() + _DRAIN_SECONDS
        while self.request_count and monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS / 10)
        return not self.request_count


class LeaseManager:
    def __init__(
        self, database: Database, membership: Membership, resources: LeasedResources
    ) -> None:
        self._database, self._membership, self._resources = database, membership, resources
        self._leases: dict[str, Lease] = {}
        # Held while a lease is being acquired or released.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def list_keys(self) -> list[str]:
        return list(self._leases)

    def list_idle_keys(self) -> list[str]:
        active_keys, cutoff = self._resources.list_active_keys(), monotonic() - _IDLE_SECONDS
        return [
            key
            for key, lease in self._leases.items()
            if not lease.request_count and lease.used_at < cutoff and key not in active_keys
        ]

    async def resolve_owner(self, key: str, may_delegate: bool = True) -> Member | None:
        """Return the peer that serves `key`, or None if this replica has, or now took, its lease.

        After None, call `use_lease` before any await. With `may_delegate`, a leaving replica
        returns a peer instead of taking a free lease.
        """
        own_id = self._membership.id
        while True:
            if key not in self._leases:
                holder = await self._database.read(tables.load_holder, key)
                if holder and holder.id != own_id:
                    return holder
                if may_delegate and not holder and (peer := self._membership.select_delegate()):
                    return peer
            was_held = key in self._leases
            async with self._locks.setdefault(key, asyncio.Lock()):
                if key in self._leases:
                    return None
                if was_held:
                    continue
                holder = await self._database.write(tables.claim_lease, key, own_id)
                if holder and holder.id == own_id:
                    await self._resources.load_resources(key)
                    self._leases[key] = Lease()
                    await self._resources.resume_tasks(key)
                    return None

    @contextmanager
    def use_lease(self, key: str) -> Iterator[Lease]:
        """Prevent the release of a lease that this replica has."""
        lease = self._leases[key]
        lease.request_count += 1
        try:
            with _held_keys.set(_held_keys.get() | {key}):
                yield lease
        finally:
            lease.request_count -= 1
            lease.used_at = monotonic()

    @asynccontextmanager
    async def take_lease(self, key: str) -> AsyncIterator[None]:
        """Like `use_lease`, after asking the peer that has the lease, if any, to hand it over."""
        deadline = monotonic() + ACQUIRE_TIMEOUT_SECONDS
        if not (key in _held_keys.get() and key in self._leases):
            while await self.resolve_owner(key, may_delegate=False):
                if monotonic() > deadline:
                    raise make_unavailable_error()
                await self._database.write(tables.set_requester, key, self._membership.id)
                await asyncio.sleep(RETRY_SECONDS)
        with self.use_lease(key):
            yield

    async def release_leases(self, keys: Iterable[str]) -> None:
        async def release_if_possible(key: str) -> None:
            # The database logs a failed write. Until a later attempt, the lease stays here.
            with suppress(UserError):
                await self._release_lease(key)

        await asyncio.gather(*map(release_if_possible, keys))

    async def _release_lease(self, key: str) -> None:
        async with self._locks.setdefault(key, asyncio.Lock()):
            if lease := self._leases.get(key):
                lease.releasing.set()
                try:
                    if not await lease.wait_until_unused():
                        await self._resources.interrupt_training(key)
                    if not await lease.wait_until_unused():
                        await self._database.write(tables.set_requester, key, None)
                        raise make_unavailable_error()
                    await self._resources.unload_resources(key)
                except UserError:
                    lease.releasing.clear()
                    await self._resources.resume_tasks(key)
                    raise
                del self._leases[key]
            await self._database.write(tables.release_lease, key, self._membership.id)
