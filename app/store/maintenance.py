"""Queries for the `backup` and `prune` commands."""

from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, func, select, true

from .experiments import experiments
from .materials import list_lesson_sources
from .runs import IS_RECENT, runs
from .sessions import sessions
from .uploads import find_used_uploads, scan_upload_names, uploads
from .worksheets import worksheets


def copy_database(connection: Connection, target_path: Path) -> None:
    """Write a consistent snapshot of an SQLite database, even while a server writes to it."""
    connection.exec_driver_sql("VACUUM INTO ?", (str(target_path),))


def _build_stale_conditions(cutoff: float) -> dict[Table, ColumnElement[bool]]:
    """Rows of a class are never stale: they are deleted with the student or the class."""
    return {
        sessions: (sessions.c.saved_at < cutoff) & sessions.c.class_id.is_(None),
        experiments: (experiments.c.created_at < cutoff)
        & (experiments.c.state != "queued")
        & experiments.c.class_id.is_(None),
        runs: (runs.c.kept_at < cutoff) & IS_RECENT & runs.c.class_id.is_(None),
        worksheets: (worksheets.c.saved_at < cutoff) & worksheets.c.student_id.is_(None),
    }


def prune_rows(connection: Connection, cutoff: float, delete: bool) -> dict[str, int]:
    """Count visitors' rows older than the timestamp `cutoff` per table; `delete` removes them."""
    row_counts = {}
    for table, condition in _build_stale_conditions(cutoff).items():
        count_query = select(func.count()).where(condition)
        row_counts[table.name] = connection.execute(count_query).scalar_one()
        if delete:
            connection.execute(table.delete().where(condition))
    return row_counts


def find_protected_uploads(connection: Connection, cutoff: float) -> set[str]:
    """Return the uploads that a class owns, that are recent, or that a remaining row uses."""
    stale_conditions = _build_stale_conditions(cutoff)
    used = find_used_uploads(
        connection, lambda table: ~stale_conditions[table] if table in stale_conditions else true()
    )
    is_protected = uploads.c.class_id.is_not(None) | (uploads.c.uploaded_at >= cutoff)
    in_lessons = scan_upload_names(b"\n".join(list_lesson_sources(connection)))
    return {*used, *in_lessons, *connection.scalars(select(uploads.c.name).where(is_protected))}
