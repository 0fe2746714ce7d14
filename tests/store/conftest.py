from contextlib import closing

import pytest

from backprop_playground.settings import Settings
from backprop_playground.store.database import Database


@pytest.fixture
def database(tmp_path):
    """A database from before the ownership migration, with students s1 and s2 in class c1."""
    with closing(Database(Settings(data_dir=tmp_path).resolved_database_url)) as database:
        database.migrate("experiments")
        with database.engine.begin() as connection:
            connection.exec_driver_sql(
                "INSERT INTO classes VALUES ('c1', 'CODE', 'Class', 0, 1, 0, 0)"
            )
            for seat, student_id in enumerate(("s1", "s2"), 1):
                connection.exec_driver_sql(
                    "INSERT INTO class_students VALUES (?, 'c1', ?, 'Student', NULL, 'RETURN', 0)",
                    (student_id, seat),
                )
        yield database


@pytest.fixture
def connection(database):
    """A connection to the fully migrated `database`."""
    database.migrate()
    with database.engine.begin() as connection:
        yield connection
