"""Buffers checkpoints and writes them to the database in batches."""

import asyncio
import logging

from ..store import sessions as store
from ..store.database import Database
from ..store.ownership import Owner
from ..store.sessions import StoredSession
from ..text import UserError
from ..training.timeline_parts import SplitCheckpoint

_FLUSH_INTERVAL_SECONDS = 0.5
_RETRY_DELAY_SECONDS = 5

logger = logging.getLogger(__name__)


class CheckpointWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The newest checkpoint of each session, until it is written.
        self._pending: dict[str, StoredSession] = {}
        self._write_lock = asyncio.Lock()

    def get_pending_owners(self) -> dict[str, Owner]:
        return {session_id: stored.owner for session_id, stored in self._pending.items()}

    def set_pending(self, session_id: str, stored: StoredSession) -> None:
        """Replace the pending checkpoint, and carry over its parts that `stored` still lists."""
        if previous := self._pending.get(session_id):
            parts = {key: part or previous.parts.get(key) for key, part in stored.parts.items()}
            stored = stored._replace(parts=parts)
        self._pending[session_id] = stored

    def transfer_pending(self, source_id: str, target_id: str) -> None:
        for session_id, stored in self._pending.items():
            owner = stored.owner.reassign_student(source_id, target_id)
            if owner is not stored.owner:
                self._pending[session_id] = stored._replace(owner=owner)

    def discard_pending(self, session_id: str) -> None:
        self._pending.pop(session_id, None)

    async def flush_pending(self, session_id: str | None = None) -> None:
        """Return when the checkpoint of `session_id`, or by default every one, is durable."""
        async with self._write_lock:
            if not self._pending or (session_id and session_id not in self._pending):
                return
            batch = dict(self._pending)
            await self._database.write(store.save_sessions, batch)
            for saved_id, stored in batch.items():
                if self._pending.get(saved_id) is stored:
                    del self._pending[saved_id]

    async def flush_periodically(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_INTERVAL_SECONDS)
            try:
                await self.flush_pending()
            except UserError:
                logger.warning("Checkpoints stay in memory until the database is writable")
                await asyncio.sleep(_RETRY_DELAY_SECONDS)

    async def load_session(self, session_id: str) -> StoredSession | None:
        if stored := self._pending.get(session_id):
            return stored
        return await self._database.read(store.load_session, session_id)

    async def load_with_timeline(self, session_id: str) -> tuple[SplitCheckpoint, Owner] | None:
        """Only for a session that is not loaded, whose parts therefore cannot change."""
        pending = self._pending.get(session_id)
        if not (stored := await self.load_session(session_id)):
            return None
        parts = await self._database.read(store.load_parts, session_id)
        if pending:
            parts = {
                key: content
                for key, part in pending.parts.items()
                if (content := part or parts.get(key))
            }
        return SplitCheckpoint(stored.checkpoint, parts), stored.owner

    async def load_owner(self, session_id: str) -> Owner | None:
        if stored := self._pending.get(session_id):
            return stored.owner
        return await self._database.read(store.load_session_owner, session_id)

    async def delete_session(self, session_id: str) -> int:
        """Return the number of bytes freed. On failure, the pending checkpoint is retained."""
        async with self._write_lock:
            byte_count = await self._database.write(store.delete_session, session_id)
            self.discard_pending(session_id)
            return byte_count
