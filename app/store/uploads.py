"""The owners of uploaded tables. Files are content-addressed, so one can have several owners."""

import re
from collections.abc import Callable, Collection
from time import time

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    Double,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    cast,
    select,
)

from .database import RowValues, metadata, upsert_row
from .ownership import Owner, is_owner_deleted, make_owner_columns

uploads = Table(
    "uploads",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String(255), nullable=False, index=True),
    Column("uploaded_at", Double, nullable=False),
    *make_owner_columns(),
)
# Files that have lost their last owner but may still be on disk.
deleted_uploads = Table("deleted_uploads", metadata, Column("name", String(255), primary_key=True))

_NAME_PATTERN = re.compile(rb"table_[0-9a-f]{32}")


def scan_upload_names(content: bytes | str) -> set[str]:
    """Return the upload names in a serialized spec, checkpoint or lesson, without decoding it."""
    matches = _NAME_PATTERN.findall(content.encode() if isinstance(content, str) else content)
    return set(map(bytes.decode, matches))


def find_used_uploads(
    connection: Connection, select_rows: Callable[[Table], ColumnElement[bool]]
) -> dict[str, str | None]:
    """Map each upload that the selected rows of any table use to the class id of one such row."""
    used: dict[str, str | None] = {}
    for table in metadata.tables.values():
        documents = [
            column if isinstance(column.type, LargeBinary) else cast(column, Text)
            for column in table.columns
            if isinstance(column.type, LargeBinary | JSON)
        ]
        if documents and "class_id" in table.c:
            query = select(table.c.class_id, *documents).where(select_rows(table))
            for class_id, *contents in connection.execute(query.execution_options(yield_per=16)):
                for content in filter(None, contents):
                    used |= dict.fromkeys(scan_upload_names(content), class_id)
    return used


def has_upload_owner(connection: Connection, name: str) -> bool:
    return connection.scalar(select(uploads.c.id).filter_by(name=name).limit(1)) is not None


def list_upload_names(connection: Connection, filters: RowValues) -> list[str]:
    return list(connection.scalars(select(uploads.c.name).filter_by(**filters).distinct()))


def record_upload_owner(connection: Connection, name: str, owner: Owner) -> None:
    """Keep one row per (`name`, `owner`), with the time of the latest upload."""
    if not is_owner_deleted(connection, owner):
        key = {"name": name, **owner.to_columns()}
        upsert_row(connection, uploads, key | {"uploaded_at": time()}, key)


def delete_upload_owners(connection: Connection, names: Collection[str]) -> None:
    for name in names:
        connection.execute(uploads.delete().filter_by(name=name))
