"""Stores captured runs for one owner."""

from dataclasses import dataclass
from hashlib import sha256

from ..store.database import Database
from ..store.ownership import Owner
from ..store.runs import RunRecord, generate_run_id, save_run
from ..workers.clients import DiskRateLimiter, current_client


@dataclass(frozen=True)
class RunKeeper:
    database: Database
    disk_limiter: DiskRateLimiter
    owner: Owner

    @property
    def owner_key(self) -> str | None:
        """None for a script with neither a student token nor a browser cookie."""
        return self.owner.student_id or self.owner.browser_id

    async def keep_run(
        self,
        session_id: str,
        record: RunRecord,
        *,
        is_interim: bool = False,
        name: str = "",
        note: str = "",
    ) -> str:
        """Return the run's id once it is durable. An owner's identical runs share one row."""
        run_id = sha256(f"{self.owner_key} {record.digest}".encode()).hexdigest()[:32]
        run_id, byte_count = await self.database.write(
            save_run,
            # The id is the only credential of a run with no owner, so it must be unguessable.
            run_id if self.owner_key else generate_run_id(),
            record,
            self.owner,
            session_id=session_id,
            is_interim=is_interim,
            name=name,
            note=note,
        )
        self.disk_limiter.charge_bytes(current_client.get(), byte_count)
        return run_id


def create_keeper(
    database: Database, disk_limiter: DiskRateLimiter, session_owner: Owner, caller: Owner
) -> RunKeeper | None:
    """Return the keeper of a session's replaced runs, or None if nobody could list them."""
    keeper = RunKeeper(database, disk_limiter, session_owner if session_owner.class_id else caller)
    return keeper if keeper.owner_key else None
