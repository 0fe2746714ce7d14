from math import inf

from backprop_playground.store.classes import assignments
from backprop_playground.store.experiments import add_experiment, finish_experiment, load_experiment
from backprop_playground.store.maintenance import find_protected_uploads, prune_rows
from backprop_playground.store.ownership import Owner
from backprop_playground.store.sessions import StoredSession, load_session, save_sessions
from backprop_playground.store.uploads import record_upload_owner

OWNERS = {"visitor": Owner(browser_id="b1"), "student": Owner("c1", "s1")}


def test_prune_keeps_student_and_unfinished_experiments(connection):
    add_experiment(connection, "unfinished", b"", 1, Owner())
    for name, owner in OWNERS.items():
        add_experiment(connection, name, b"", 1, owner)
        finish_experiment(connection, name, "done", None, {})
    prune_rows(connection, inf, delete=True)
    remaining = [name for name in ("unfinished", *OWNERS) if load_experiment(connection, name)]
    assert remaining == ["unfinished", "student"]


def test_prune_keeps_student_sessions(connection):
    save_sessions(connection, {name: StoredSession(b"", owner) for name, owner in OWNERS.items()})
    prune_rows(connection, inf, delete=True)
    assert [name for name in OWNERS if load_session(connection, name)] == ["student"]


def test_prune_protects_uploads_that_remaining_rows_use(connection):
    stale, session_table, assigned, owned = (f"table_{digit * 32}" for digit in "0123")
    for name, owner in ((stale, OWNERS["visitor"]), (session_table, OWNERS["student"])):
        save_sessions(connection, {name: StoredSession(f'"name":"{name}"'.encode(), owner)})
    document = {"rules": {"source": {"name": assigned}}}
    connection.execute(assignments.insert().values(class_id="c1", number=1, document=document))
    record_upload_owner(connection, owned, OWNERS["student"])
    assert find_protected_uploads(connection, inf) == {session_table, assigned, owned}
    assert stale in find_protected_uploads(connection, 0)
