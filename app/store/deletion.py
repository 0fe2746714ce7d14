"""Deletes a class or a student together with the uploads that only they own.

Files cannot be deleted in a transaction, so their names are committed to `deleted_uploads` first.
"""

from sqlalchemy import ColumnElement, Connection, Table, false, select, true

from .classes import assignments, classes, students
from .database import delete_row, upsert_row
from .ownership import Owner
from .uploads import (
    deleted_uploads,
    find_used_uploads,
    has_upload_owner,
    record_upload_owner,
    uploads,
)


def _list_owned_uploads(connection: Connection, scope: Owner) -> set[str]:
    filters = {name: value for name, value in scope.to_columns().items() if value}
    return set(connection.scalars(select(uploads.c.name).filter_by(**filters)))


def find_inherited_uploads(connection: Connection, scope: Owner) -> dict[str, str]:
    """Map each upload owned in `scope` that a class still needs afterwards to that class's id."""
    names = _list_owned_uploads(connection, scope)
    if not names:
        return {}

    def select_remaining(table: Table) -> ColumnElement[bool]:
        if table is assignments:
            return true() if scope.student_id else table.c.class_id != scope.class_id
        if not (scope.student_id and "browser_id" in table.c):
            return false()
        return (table.c.class_id == scope.class_id) & table.c.student_id.is_distinct_from(
            scope.student_id
        )

    used = find_used_uploads(connection, select_remaining)
    return {name: class_id for name in names if (class_id := used.get(name))}


def delete_owner(connection: Connection, scope: Owner, inherited_uploads: dict[str, str]) -> None:
    """Delete the student of `scope`, or else its class, and by cascade every row that it owns."""
    names = _list_owned_uploads(connection, scope)
    if scope.student_id:
        delete_row(connection, students, scope.student_id)
    elif scope.class_id:
        delete_row(connection, classes, scope.class_id)
    for name, class_id in inherited_uploads.items():
        record_upload_owner(connection, name, Owner(class_id))
    for name in names:
        if not has_upload_owner(connection, name):
            upsert_row(connection, deleted_uploads, {"name": name})


def truncate_write_ahead_log(connection: Connection) -> None:
    """SQLite's log keeps old versions of pages, and so deleted names, until it is overwritten."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
