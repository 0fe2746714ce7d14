"""Kept runs: immutable checkpoints with a name, a note and an owner."""

from dataclasses import dataclass
from secrets import token_hex
from time import time
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Row,
    String,
    Table,
    Text,
    false,
    func,
    or_,
    select,
)

from ..text import UserError
from .database import delete_row, metadata, upsert_row
from .experiments import experiments
from .ownership import Owner, is_owner_deleted, make_owner_columns
from .sessions import sessions

MAX_NAME_LENGTH = 80
MAX_NOTE_LENGTH = 2000
# Limits for each owner. A recent run is one with neither a name nor a note.
MAX_RECENT_RUNS = 50
MAX_RECENT_BYTES = 200_000_000
MAX_NAMED_RUNS = 500
# Undo of a replacement keeps a second run, so this many survive `MAX_RECENT_BYTES`.
_MIN_RECENT_RUNS = 2
_MAX_LISTED_EXPERIMENTS = 50

runs = Table(
    "runs",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("kept_at", Double, nullable=False),
    Column("name", String(MAX_NAME_LENGTH), nullable=False),
    Column("note", Text, nullable=False),
    Column("session_id", String(64), nullable=False),
    # Whether the session still held the run, so that its next kept run supersedes this row.
    Column("is_interim", Boolean, nullable=False),
    Column("byte_count", Integer, nullable=False),
    *make_owner_columns(),
    Column("summary", JSON, nullable=False),
    # SQLite reads a row up to the last selected column, so the large ones come last.
    Column("preview", LargeBinary, nullable=False),
    Column("spec", Text, nullable=False),
    Column("checkpoint", LargeBinary, nullable=False),
    Index("ix_runs_browser_id", "browser_id"),
)
# For each session, the `saved_at` of the latest checkpoint that was considered for keeping.
synced_sessions = Table(
    "run_synced_sessions",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("saved_at", Double, nullable=False),
)
_SMALL_COLUMNS = [
    column for column in runs.columns if column.name not in ("preview", "spec", "checkpoint")
]
IS_RECENT = (runs.c.name == "") & (runs.c.note == "")


@dataclass(frozen=True)
class RunRecord:
    """The content of a kept run. `digest` identifies its spec, edits and trainer state."""

    digest: str
    summary: dict[str, Any]
    preview: bytes
    spec: str
    checkpoint: bytes

    @property
    def byte_count(self) -> int:
        return len(self.preview) + len(self.spec) + len(self.checkpoint)


def generate_run_id() -> str:
    return token_hex(16)


def _match_owner(table: Table, owner: Owner) -> ColumnElement[bool]:
    """Match the rows of the owner's student, and the visitor rows of the owner's browser."""
    conditions = []
    if owner.student_id:
        conditions.append(table.c.student_id == owner.student_id)
    if owner.browser_id:
        conditions.append((table.c.browser_id == owner.browser_id) & table.c.student_id.is_(None))
    return or_(false(), *conditions)


def _check_named_count(connection: Connection, owner: Owner) -> None:
    query = select(func.count()).where(_match_owner(runs, owner), ~IS_RECENT)
    if connection.execute(query).scalar_one() > MAX_NAMED_RUNS:
        raise UserError("runs.errors.too_many", status=409, most=MAX_NAMED_RUNS)


def _delete_old_runs(connection: Connection, owner: Owner) -> None:
    query = select(runs.c.id, runs.c.byte_count).where(_match_owner(runs, owner), IS_RECENT)
    total_bytes = 0
    for index, row in enumerate(connection.execute(query.order_by(runs.c.kept_at.desc())).all()):
        total_bytes += row.byte_count
        exceeds_bytes = total_bytes > MAX_RECENT_BYTES and index >= _MIN_RECENT_RUNS
        if exceeds_bytes or index >= MAX_RECENT_RUNS:
            delete_row(connection, runs, row.id)


def save_run(
    connection: Connection,
    run_id: str,
    record: RunRecord,
    owner: Owner,
    *,
    session_id: str,
    is_interim: bool = False,
    name: str = "",
    note: str = "",
) -> tuple[str, int]:
    """Insert the run, or reuse the row `run_id`. Return the row's id and the bytes written."""
    if is_owner_deleted(connection, owner):
        raise UserError("class.errors.unknown_student", status=404)
    existing = load_run_row(connection, run_id)
    labels = {"name": name, "note": note} if name or note else {}
    if existing and labels and (existing.name or existing.note):
        run_id, existing = generate_run_id(), None
    superseded = runs.delete().filter_by(session_id=session_id, is_interim=True)
    connection.execute(superseded.where(IS_RECENT, _match_owner(runs, owner), runs.c.id != run_id))
    values = {"kept_at": time(), "session_id": session_id, "is_interim": is_interim} | labels
    if not existing:
        content = {key: value for key, value in vars(record).items() if key != "digest"}
        defaults = {"id": run_id, "name": "", "note": "", "byte_count": record.byte_count}
        connection.execute(runs.insert().values(defaults | content | values | owner.to_columns()))
    elif not is_interim:
        connection.execute(runs.update().filter_by(id=run_id).values(values))
    if labels:
        _check_named_count(connection, owner)
    _delete_old_runs(connection, owner)
    return run_id, 0 if existing else record.byte_count


def copy_run(connection: Connection, run_id: str, owner: Owner) -> str:
    """Copy the run `run_id`, with its name and note, to `owner`. Return the copy's id."""
    copy_id = generate_run_id()
    row = connection.execute(select(runs).filter_by(id=run_id)).mappings().one()
    changes = {"id": copy_id, "kept_at": time(), "is_interim": False}
    connection.execute(runs.insert().values({**row, **changes, **owner.to_columns()}))
    _check_named_count(connection, owner)
    _delete_old_runs(connection, owner)
    return copy_id


def load_run_row(connection: Connection, run_id: str) -> Row[Any] | None:
    """Return the row without its preview, spec and checkpoint."""
    return connection.execute(select(*_SMALL_COLUMNS).filter_by(id=run_id)).first()


def load_run_column(connection: Connection, run_id: str, column: Column[Any]) -> Any:
    value = connection.scalar(select(column).where(runs.c.id == run_id))
    if value is None:
        raise make_unknown_run_error()
    return value


def make_unknown_run_error() -> UserError:
    return UserError("runs.errors.unknown", status=404, most=MAX_RECENT_RUNS)


def list_runs(connection: Connection, owner: Owner, include_specs: bool) -> list[Row[Any]]:
    columns = [*_SMALL_COLUMNS, *([runs.c.spec] if include_specs else [])]
    query = select(*columns).where(_match_owner(runs, owner)).order_by(runs.c.kept_at.desc())
    return list(connection.execute(query))


def list_experiments(connection: Connection, owner: Owner) -> list[Row[Any]]:
    query = (
        select(experiments.c.id, experiments.c.created_at, experiments.c.state)
        .where(_match_owner(experiments, owner))
        .order_by(experiments.c.created_at.desc())
    )
    return list(connection.execute(query.limit(_MAX_LISTED_EXPERIMENTS)))


def label_run(connection: Connection, run_id: str, labels: dict[str, str], owner: Owner) -> None:
    """Set the `name` and `note` that are in `labels`."""
    connection.execute(runs.update().filter_by(id=run_id).values(is_interim=False, **labels))
    _check_named_count(connection, owner)


def delete_run(connection: Connection, run_id: str) -> None:
    delete_row(connection, runs, run_id)


def transfer_to_student(connection: Connection, owner: Owner) -> None:
    """Give the student of `owner` the runs and finished experiments of its browser's visitor."""
    if not (owner.student_id and owner.browser_id) or is_owner_deleted(connection, owner):
        return
    for update in (runs.update(), experiments.update().where(experiments.c.state != "queued")):
        visitor_rows = update.filter_by(browser_id=owner.browser_id, class_id=None)
        connection.execute(visitor_rows.values(owner.to_columns()))


def list_unsynced_sessions(connection: Connection, owner: Owner, limit: int) -> list[Row[Any]]:
    """List `id` and `saved_at` of the sessions saved since `mark_session_synced`, newest first."""
    query = (
        select(sessions.c.id, sessions.c.saved_at)
        .outerjoin(synced_sessions)
        .where(_match_owner(sessions, owner))
        # A run kept from a staff copy would lose its class, and outlive it.
        .where(sessions.c.class_id.is_(None) | sessions.c.student_id.is_not(None))
        .where(sessions.c.saved_at > func.coalesce(synced_sessions.c.saved_at, 0))
    )
    return list(connection.execute(query.order_by(sessions.c.saved_at.desc()).limit(limit)))


def mark_session_synced(connection: Connection, session_id: str, saved_at: float) -> None:
    if connection.scalar(select(sessions.c.id).filter_by(id=session_id)):
        upsert_row(connection, synced_sessions, {"session_id": session_id, "saved_at": saved_at})
