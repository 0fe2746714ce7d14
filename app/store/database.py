"""The database engine and generic queries. A query is a function whose first parameter is a
`Connection`; `Database.read` and `Database.write` run it in a thread, in one transaction."""

import asyncio
import logging
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Concatenate

from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    MetaData,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, InterfaceError, OperationalError

from ..text import UserError

type RowValues = Mapping[str, Any]

_CONNECT_TIMEOUT_SECONDS = 5
# The key of PostgreSQL's advisory lock that a server holds on its database.
_SERVER_LOCK_KEY = int.from_bytes(b"backprop")
_MIGRATION_LOCK_KEY = _SERVER_LOCK_KEY + 1

log = logging.getLogger(__name__)
metadata = MetaData()


def check_connection(connection: Connection) -> None:
    connection.execute(select(1))


def load_rows(connection: Connection, table: Table) -> list[dict[str, Any]]:
    return [dict(row) for row in connection.execute(select(table)).mappings()]


def upsert_row(
    connection: Connection, table: Table, row: RowValues, key: RowValues | None = None
) -> None:
    """Update the row that matches `key` (by default the primary key in `row`), or insert `row`.

    Needs no dialect-specific SQL, because `Database.write` serializes all writes.
    """
    key = key or {column.name: row[column.name] for column in table.primary_key}
    # With `values(row)`, SQLAlchemy's statement cache would retain a large row's contents.
    if not connection.execute(table.update().filter_by(**key), row).rowcount:
        connection.execute(table.insert(), row)


def has_row(connection: Connection, table: Table, key: str) -> bool:
    (key_column,) = table.primary_key
    return connection.scalar(select(key_column).where(key_column == key)) is not None


def delete_row(connection: Connection, table: Table, key: str) -> None:
    (key_column,) = table.primary_key
    connection.execute(table.delete().where(key_column == key))


def _configure_sqlite(connection: Any, _: object) -> None:
    # WAL allows reads during a write, FULL makes commits survive power loss, and
    # secure_delete overwrites deleted rows, which contain students' names.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _create_engine(url: str | URL) -> Engine:
    try:
        url = make_url(url)
        # Query parameters include ids and tokens, which must not be logged.
        options: dict[str, Any] = {"hide_parameters": True}
        if url.get_backend_name() == "postgresql":
            # The ping replaces connections that a restart of the database has broken.
            options["pool_pre_ping"] = True
            url = url.set(query={"connect_timeout": str(_CONNECT_TIMEOUT_SECONDS), **url.query})
        elif url.get_backend_name() == "sqlite":
            # A cached statement retains a copy of its last parameters, which can be 100 MB.
            options["connect_args"] = {"cached_statements": 0}
        engine = create_engine(url, **options)
    except ArgumentError, ValueError:
        raise UserError("errors.server.database_url") from None
    except ModuleNotFoundError as error:
        raise UserError(
            "errors.server.no_driver", package=error.name, python=sys.executable
        ) from None
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    return engine


def acquire_migration_lock(connection: Connection) -> None:
    """Make replicas that start together change the schema one after another."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK_KEY)))


def _acquire_advisory_lock(is_shared: bool, connection: Any, _: object) -> None:
    function = "pg_try_advisory_lock_shared" if is_shared else "pg_try_advisory_lock"
    (is_acquired,) = connection.execute(f"SELECT {function}({_SERVER_LOCK_KEY})").fetchone()
    connection.commit()
    if not is_acquired:
        connection.close()
        raise UserError("errors.server.in_use", status=503)


class Database:
    def __init__(self, url: str | URL) -> None:
        self.engine = self._write_engine = _create_engine(url)
        self._write_executor = ThreadPoolExecutor(1)
        self._read_executor = ThreadPoolExecutor(2)
        self._locks = ExitStack()

    @property
    def is_sqlite(self) -> bool:
        return self.engine.dialect.name == "sqlite"

    def acquire_server_lock(self, is_shared: bool = False) -> None:
        """Exclude other servers until `close` or exit: each would overwrite the other's writes.

        With `is_shared`, servers that also pass it are admitted. It needs PostgreSQL.
        """
        if self.is_sqlite:
            try:
                self._locks.enter_context(FileLock(f"{self.engine.url.database}.lock", timeout=0))
            except Timeout:
                raise UserError("errors.server.in_use", status=503) from None
        elif self.engine.dialect.name == "postgresql":
            # Writes use one connection, which holds the lock and reacquires it on reconnecting.
            self._write_engine = _create_engine(self.engine.url)
            self._locks.callback(self._write_engine.dispose)
            event.listen(self._write_engine, "connect", partial(_acquire_advisory_lock, is_shared))
        try:
            self._write_engine.connect().close()
        except DBAPIError as error:
            raise UserError("errors.server.store", status=503, reason=str(error.orig)) from None

    def add_write_connection_listener(self, on_connect: Callable[[Any, object], None]) -> None:
        """Reconnect, and call `on_connect` before the first write of each write connection."""
        event.listen(self._write_engine, "connect", on_connect)
        self._write_engine.dispose()

    def migrate(self, revision: str = "head") -> None:
        """Upgrade the schema to `revision` in one transaction."""
        # Alembic is slow to import; importing it here overlaps with the first worker's startup.
        from alembic import command
        from alembic.config import Config

        config = Config()
        script_directory = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", script_directory.replace("%", "%%"))
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # The sqlite3 module does not open a transaction for DDL statements.
                connection.exec_driver_sql("BEGIN")
            acquire_migration_lock(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, revision)

    async def _run_query[Result](
        self, engine: Engine, executor: ThreadPoolExecutor, query: Callable[[Connection], Result]
    ) -> Result:
        def run_transaction() -> Result:
            with engine.begin() as connection:
                return query(connection)

        try:
            return await asyncio.get_running_loop().run_in_executor(executor, run_transaction)
        except DataError:
            raise UserError("errors.server.unstorable") from None
        except (OperationalError, InterfaceError) as error:
            log.error("The database failed: %s", error.orig)
            # Only the log gets a database server's message, which names its host and user.
            reason = str(error.orig) if self.is_sqlite else type(error.orig).__name__
            raise UserError("errors.server.store", status=503, reason=reason) from None

    async def read[**Arguments, Result](
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        return await self._run_query(
            self.engine,
            self._read_executor,
            lambda connection: query(connection, *arguments, **options),
        )

    async def write[**Arguments, Result](
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Run `query` in a transaction. Writes are serialized, and durable on return."""
        return await self._run_query(
            self._write_engine,
            self._write_executor,
            lambda connection: query(connection, *arguments, **options),
        )

    def close(self) -> None:
        self._write_executor.shutdown()
        self._read_executor.shutdown()
        self.engine.dispose()
        self._locks.close()
