import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import ForeignKeyConstraint, inspect, select
from sqlalchemy.exc import OperationalError

from backprop_playground.discovery import import_submodules
from backprop_playground.store.classes import assignments, students
from backprop_playground.store.database import Database, delete_row, metadata
from backprop_playground.store.experiments import load_experiment
from backprop_playground.store.ownership import Owner
from backprop_playground.store.sessions import load_session
from backprop_playground.store.uploads import uploads


def test_migrations_match_table_definitions(tmp_path):
    import_submodules("backprop_playground.store")
    with closing(Database(f"sqlite:///{tmp_path / 'test.sqlite'}")) as database:
        database.migrate()
        database.migrate()
        with database.engine.connect() as connection:
            # SQLAlchemy does not reflect ON DELETE of inline foreign keys, so SQLite is asked.
            options = {
                "include_object": lambda item, *_: not isinstance(item, ForeignKeyConstraint)
            }
            context = MigrationContext.configure(connection, opts=options)
            assert compare_metadata(context, metadata) == []
            query = 'SELECT "from", "table", "to", on_delete FROM pragma_foreign_key_list(?)'
            for table in metadata.tables.values():
                assert set(connection.exec_driver_sql(query, (table.name,))) == {
                    (key.parent.name, key.column.table.name, key.column.name, key.ondelete)
                    for key in table.foreign_keys
                }


def test_ownership_migration_fills_columns_from_ids(database):
    expected_owners = {
        "aa": Owner(),
        "c1-s1-0-bb": Owner("c1", "s1"),
        "c1-s2-12-cc": Owner("c1", "s2", assignment_number=12),
    }
    orphan_ids = ["c1-removed-0-dd", "deleted-s1-0-ee"]
    with database.engine.begin() as connection:
        for row_id in [*expected_owners, *orphan_ids]:
            for statement in (
                "INSERT INTO sessions VALUES (?, 0, x'01')",
                "INSERT INTO experiments VALUES (?, 0, 'done', NULL, 1, x'02')",
                "INSERT INTO experiment_stacks VALUES (?, 0, x'03', NULL)",
            ):
                connection.exec_driver_sql(statement, (row_id,))
    database.migrate()
    with database.engine.begin() as connection:
        for row_id, owner in expected_owners.items():
            assert load_session(connection, row_id) == (b"\x01", owner, {})
            row, (ensemble_row,) = load_experiment(connection, row_id)
            assert Owner.from_row(row) == Owner(owner.class_id, owner.student_id)
            assert ensemble_row.outcomes == b"\x03"
        for load_row in (load_session, load_experiment):
            assert [load_row(connection, row_id) for row_id in orphan_ids] == [None, None]
        delete_row(connection, students, "s1")
        for load_row in (load_session, load_experiment):
            remaining = [row_id for row_id in expected_owners if load_row(connection, row_id)]
            assert remaining == ["aa", "c1-s2-12-cc"]


KILL_DURING_MIGRATION = """
import os, sys
from sqlalchemy import event
from backprop_playground.store.database import Database

def exit_at_table(connection, cursor, statement, *_):
    if "CREATE TABLE classes" in statement:
        os._exit(9)

database = Database(sys.argv[1])
event.listen(database.engine, "after_cursor_execute", exit_at_table)
database.migrate()
"""


def test_kill_during_migration_leaves_database_usable(tmp_path):
    url = f"sqlite:///{tmp_path / 'test.sqlite'}"
    assert subprocess.call([sys.executable, "-c", KILL_DURING_MIGRATION, url]) == 9
    with closing(Database(url)) as database:
        assert inspect(database.engine).get_table_names() == []
        database.migrate()


def test_database_left_without_revision_by_released_version_migrates(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'test.sqlite'}")) as database:
        database.migrate("sessions")
        with database.engine.begin() as connection:
            connection.exec_driver_sql("DELETE FROM alembic_version")
        database.migrate()
        assert "uploads" in inspect(database.engine).get_table_names()


def test_failed_migration_rolls_back(database):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE uploads (id INTEGER)")
    with pytest.raises(OperationalError, match="already exists"):
        database.migrate()
    assert len(inspect(database.engine).get_columns("sessions")) == 3


def test_roles_migration_gives_uploads_to_their_only_user(database):
    private, shared, source, derived = (f"table_{digit * 32}" for digit in "0123")
    challenge = {"spec": {"data": {"name": derived}}, "rules": {"source": {"name": source}}}
    with database.engine.begin() as connection:
        for row in (
            ("c1-s1-0-aa", f"{private} {shared} {derived}".encode()),
            ("bb", shared.encode()),
        ):
            connection.exec_driver_sql("INSERT INTO sessions VALUES (?, 0, ?)", row)
        connection.execute(assignments.insert().values(class_id="c1", number=1, document=challenge))
    database.migrate()
    with database.engine.begin() as connection:
        rows = connection.execute(select(uploads.c["name", "class_id", "student_id"]))
        assert set(rows) == {(private, "c1", "s1"), (derived, "c1", None)}
