import pytest

from backprop_playground.store.classes import classes
from backprop_playground.store.database import delete_row, load_rows
from backprop_playground.store.experiments import add_experiment, load_experiment, save_ensemble
from backprop_playground.store.ownership import Owner
from backprop_playground.store.sessions import StoredSession, list_sessions, save_sessions
from backprop_playground.store.uploads import record_upload_owner, uploads
from backprop_playground.text import UserError

STUDENT = Owner("c1", "s1", "b1")


def test_list_sessions_filters_by_scope(connection):
    owners = {"a": Owner(), "b": STUDENT, "c": Owner("c1", "s2", assignment_number=1)}
    save_sessions(connection, {name: StoredSession(b"", owner) for name, owner in owners.items()})
    for scope, expected in (
        (Owner("c1"), {"b", "c"}),
        (Owner("c1", "s1"), {"b"}),
        (Owner("c1", "s2", assignment_number=2), set()),
    ):
        assert {row.id for row in list_sessions(connection, scope)} == expected
        assert {name for name, owner in owners.items() if scope.contains(owner)} == expected


def test_upload_has_one_row_per_owner(connection):
    for owner in (Owner(), STUDENT) * 2:
        record_upload_owner(connection, "table", owner)
    assert [row["student_id"] for row in load_rows(connection, uploads)] == [None, "s1"]
    delete_row(connection, classes, "c1")
    assert [row["student_id"] for row in load_rows(connection, uploads)] == [None]


def test_writes_for_deleted_student_store_nothing(connection):
    add_experiment(connection, "running", b"", 1, STUDENT)
    delete_row(connection, classes, "c1")
    save_ensemble(connection, "running", 0, b"", None)
    record_upload_owner(connection, "table", STUDENT)
    save_sessions(connection, {"a": StoredSession(b"", STUDENT), "b": StoredSession(b"", Owner())})
    with pytest.raises(UserError):
        add_experiment(connection, "late", b"", 1, STUDENT)
    assert load_experiment(connection, "running") is None
    assert load_rows(connection, uploads) == []
    assert [row.id for row in list_sessions(connection, Owner())] == ["b"]
