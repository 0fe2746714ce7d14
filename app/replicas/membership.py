"""A replica's membership: an advisory lock on the one connection that makes all its writes.

PostgreSQL frees the lock when the replica dies or stays silent, and a peer then deletes the
replica's row. A new write connection is usable only while that row exists: no late write lands.
"""

import asyncio
import logging
import os
import random
import secrets
from math import inf
from time import monotonic
from typing import Any

from sqlalchemy import func, select

from ..store.database import Database
from . import tables
from .tables import SILENCE_TIMEOUT_SECONDS, Member

HEARTBEAT_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Membership:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.id = secrets.randbits(62)
        self.is_leaving = False
        self._has_joined = False
        self._peers: dict[int, Member] = {}
        self._confirmed_at = -inf

    def select_delegate(self) -> Member | None:
        """While this replica is leaving, return a peer that is not, to take new work."""
        peers = [peer for peer in self._peers.values() if not peer.is_leaving]
        return random.choice(peers) if self.is_leaving and peers else None

    async def join_cluster(self, host: str, port: int) -> None:
        """For a wildcard `host`, peers get the address that PostgreSQL sees this replica at."""
        await self._database.write(tables.create_tables)
        self._database.add_write_connection_listener(self._on_connect)
        if host in ("0.0.0.0", "::"):
            query = select(func.host(func.inet_client_addr()))
            host = await self._database.read(lambda connection: connection.scalar(query) or "::1")
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        await self._database.write(tables.add_member, Member(self.id, address, is_leaving=False))
        self._has_joined = True
        await self.send_heartbeat()

    def _on_connect(self, connection: Any, _: object) -> None:
        for setting in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
            connection.execute(f"SET {setting} = '{SILENCE_TIMEOUT_SECONDS}s'")
        connection.execute("SELECT pg_advisory_lock(%s)", [self.id])
        row = connection.execute(
            f"SELECT 1 FROM {tables.members.fullname} WHERE id = %s", [self.id]
        ).fetchone()
        connection.commit()
        if self._has_joined and not row:
            logger.error("Exiting: this replica was unresponsive, and others took over its work")
            os._exit(1)  # A normal shutdown would try to save its obsolete state.

    async def send_heartbeat(self) -> None:
        started_at = monotonic()
        peers = await self._database.write(tables.remove_dead_members, self.id)
        self._peers, self._confirmed_at = {peer.id: peer for peer in peers}, started_at

    async def confirm_membership(self) -> None:
        """Return only if no peer can have taken over, so that in-memory state is current."""
        if monotonic() > self._confirmed_at + SILENCE_TIMEOUT_SECONDS / 2:
            await self.send_heartbeat()

    async def announce_leaving(self) -> None:
        self.is_leaving = True
        await self._database.write(tables.mark_leaving, self.id)
        await self.send_heartbeat()

    async def wait_for_removal(self, peer: Member) -> None:
        started_at = monotonic()
        while self._confirmed_at < started_at or peer.id in self._peers:  # noqa: ASYNC110
            await asyncio.sleep(HEARTBEAT_SECONDS)
