"""Which replicas are running, and what each one owns.

This state is disposable. It has a schema of its own, so that migrations and backups omit it.
"""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    ForeignKey,
    MetaData,
    Table,
    Text,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.schema import CreateSchema

from ..store.database import acquire_migration_lock

SCHEMA = "backprop_replicas"
# PostgreSQL closes the write connection of a replica that sends nothing for this long.
SILENCE_TIMEOUT_SECONDS = 5

metadata = MetaData(schema=SCHEMA)
members = Table(
    "members",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("address", Text, nullable=False),
    Column("is_leaving", Boolean, nullable=False),
)
leases = Table(
    "leases",
    metadata,
    Column("key", Text, primary_key=True),
    Column("holder_id", ForeignKey(members.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("requester_id", ForeignKey(members.c.id, ondelete="SET NULL"), index=True),
)
class_versions = Table(
    "class_versions",
    metadata,
    Column("class_id", Text, primary_key=True),
    Column("version", BigInteger, nullable=False),
)


class Member(NamedTuple):
    id: int
    address: str  # host:port
    is_leaving: bool


def create_tables(connection: Connection) -> None:
    acquire_migration_lock(connection)
    connection.execute(CreateSchema(SCHEMA, if_not_exists=True))
    metadata.create_all(connection)


def add_member(connection: Connection, member: Member) -> None:
    connection.execute(members.insert().values(member._asdict()))


def mark_leaving(connection: Connection, member_id: int) -> None:
    connection.execute(members.update().filter_by(id=member_id).values(is_leaving=True))


def remove_dead_members(connection: Connection, own_id: int) -> list[Member]:
    """Delete, with its leases, each member whose advisory lock is free. Return the other peers."""
    # After a restart of PostgreSQL, every member needs time to take its lock again.
    uptime = func.now() - func.pg_postmaster_start_time()
    is_peer = members.c.id != own_id
    connection.execute(
        members.delete().where(
            is_peer,
            uptime > timedelta(seconds=SILENCE_TIMEOUT_SECONDS),
            func.pg_try_advisory_xact_lock(members.c.id),
        )
    )
    return [Member(*row) for row in connection.execute(select(members).where(is_peer))]


def load_holder(connection: Connection, key: str) -> Member | None:
    query = select(members).join(leases, leases.c.holder_id == members.c.id)
    row = connection.execute(query.where(leases.c.key == key)).first()
    return Member(*row) if row else None


def claim_lease(connection: Connection, key: str, member_id: int) -> Member | None:
    """Give `key` to `member_id` if it is free, and return its holder."""
    connection.execute(insert(leases).values(key=key, holder_id=member_id).on_conflict_do_nothing())
    return load_holder(connection, key)


def set_requester(connection: Connection, key: str, requester_id: int | None) -> None:
    connection.execute(leases.update().filter_by(key=key).values(requester_id=requester_id))


def list_requested_keys(connection: Connection, holder_id: int) -> list[str]:
    query = select(leases.c.key).filter_by(holder_id=holder_id)
    return list(connection.scalars(query.where(leases.c.requester_id != holder_id)))


def release_lease(connection: Connection, key: str, holder_id: int) -> None:
    """Give the lease to the member that requested it, or else delete it."""
    is_held = (leases.c.key == key) & (leases.c.holder_id == holder_id)
    connection.execute(
        leases.update()
        .where(is_held, leases.c.requester_id.is_not(None))
        .values(holder_id=leases.c.requester_id, requester_id=None)
    )
    connection.execute(leases.delete().where(is_held))


def increment_class_version(connection: Connection, class_id: str) -> None:
    connection.execute(
        insert(class_versions)
        .values(class_id=class_id, version=1)
        .on_conflict_do_update(
            index_elements=["class_id"], set_={"version": class_versions.c.version + 1}
        )
    )
