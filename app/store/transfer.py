"""Copies every row from one database to another, which may be of a different kind."""

from sqlalchemy import Connection, MetaData, Table, func, select, text

from ..text import UserError
from .database import Database

_BATCH_ROWS = 16  # A row can hold tens of megabytes.
_VERSION_TABLE = "alembic_version"


def _reflect_tables(connection: Connection) -> dict[str, Table]:
    """Return the tables by name, each after those that it references."""
    metadata = MetaData()
    metadata.reflect(connection)
    return {table.name: table for table in metadata.sorted_tables if table.name != _VERSION_TABLE}


def _advance_sequence(connection: Connection, table: Table) -> None:
    """PostgreSQL does not advance a serial column's sequence when rows bring their own values."""
    if (
        connection.dialect.name == "postgresql"
        and (column := table.autoincrement_column) is not None
    ):
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))


def transfer_rows(source: Database, target: Database) -> int:
    """Copy a consistent snapshot of `source` into the empty `target`. Return the row count."""
    row_count = 0
    with source.engine.connect() as reader:
        if source.is_sqlite:
            reader.exec_driver_sql("BEGIN")
        else:
            reader.execution_options(isolation_level="REPEATABLE READ")
        target.migrate(reader.execute(text(f"SELECT * FROM {_VERSION_TABLE}")).scalar_one())
        with target.engine.begin() as writer:
            source_tables = _reflect_tables(reader)
            for name, table in _reflect_tables(writer).items():
                if writer.scalar(select(func.count()).select_from(table)):
                    raise UserError("errors.upkeep.not_empty", table=name)
                query = select(source_tables[name]).execution_options(yield_per=_BATCH_ROWS)
                for rows in reader.execute(query).mappings().partitions():
                    row_count += len(rows)
                    writer.execute(table.insert(), [dict(row) for row in rows])
                _advance_sequence(writer, table)
    return row_count
