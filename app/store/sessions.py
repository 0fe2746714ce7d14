"""The latest checkpoint, the timeline and the owner of each session."""

from collections.abc import Mapping
from time import time
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Row,
    String,
    Table,
    func,
    select,
)

from .database import delete_row, metadata, upsert_row
from .ownership import Owner, is_owner_deleted, make_owner_columns

sessions = Table(
    "sessions",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("saved_at", Double, nullable=False),
    Column("checkpoint", LargeBinary, nullable=False),
    *make_owner_columns(),
    Column("assignment_number", Integer),
)
session_parts = Table(
    "session_parts",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("key", String(32), primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
_SELECT_WITHOUT_CHECKPOINT = select(
    *(column for column in sessions.columns if column.name != "checkpoint")
)


class StoredSession(NamedTuple):
    """`parts` lists every part of the timeline. The content of an already stored one is None."""

    checkpoint: bytes
    owner: Owner
    parts: Mapping[str, bytes | None] = {}


def _save_parts(connection: Connection, session_id: str, parts: Mapping[str, bytes | None]) -> None:
    is_own = session_parts.c.session_id == session_id
    stored_keys = set(connection.scalars(select(session_parts.c.key).where(is_own)))
    if obsolete_keys := stored_keys - parts.keys():
        connection.execute(
            session_parts.delete().where(is_own, session_parts.c.key.in_(obsolete_keys))
        )
    if new_rows := [
        {"session_id": session_id, "key": key, "content": content}
        for key, content in parts.items()
        if content and key not in stored_keys
    ]:
        connection.execute(session_parts.insert(), new_rows)


def save_sessions(connection: Connection, sessions_by_id: Mapping[str, StoredSession]) -> None:
    """Sessions of deleted students are skipped, so that they cannot fail the whole batch."""
    for session_id, (checkpoint, owner, parts) in sessions_by_id.items():
        if not is_owner_deleted(connection, owner):
            row = {"id": session_id, "saved_at": time(), "checkpoint": checkpoint}
            upsert_row(connection, sessions, row | vars(owner))
            _save_parts(connection, session_id, parts)


def load_parts(connection: Connection, session_id: str) -> dict[str, bytes]:
    rows = connection.execute(select(session_parts).filter_by(session_id=session_id))
    return {row.key: row.content for row in rows}


def load_session(connection: Connection, session_id: str) -> StoredSession | None:
    """Return the session without its parts."""
    row = connection.execute(select(sessions).filter_by(id=session_id)).first()
    return StoredSession(row.checkpoint, Owner.from_row(row)) if row else None


def load_session_owner(connection: Connection, session_id: str) -> Owner | None:
    row = connection.execute(_SELECT_WITHOUT_CHECKPOINT.filter_by(id=session_id)).first()
    return Owner.from_row(row) if row else None


def list_sessions(connection: Connection, scope: Owner) -> list[Row[Any]]:
    """List the rows, without checkpoints, whose owner is in `scope`, most recently saved first."""
    filters = {name: value for name, value in vars(scope).items() if value is not None}
    query = _SELECT_WITHOUT_CHECKPOINT.filter_by(**filters).order_by(sessions.c.saved_at.desc())
    return list(connection.execute(query))


def delete_session(connection: Connection, session_id: str) -> int:
    """Return the number of bytes that the session occupied."""
    byte_count = sum(
        connection.scalar(select(func.sum(func.length(content))).where(key == session_id)) or 0
        for key, content in (
            (sessions.c.id, sessions.c.checkpoint),
            (session_parts.c.session_id, session_parts.c.content),
        )
    )
    delete_row(connection, sessions, session_id)
    return byte_count
