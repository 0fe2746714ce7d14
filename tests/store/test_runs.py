"""The limits on an owner's kept runs."""

import pytest

from backprop_playground.store import runs
from backprop_playground.store.ownership import Owner
from backprop_playground.text import UserError

OWNER = Owner(browser_id="browser")


def save_run(connection, run_id, owner=OWNER, byte_count=1, **labels):
    record = runs.RunRecord(run_id, {}, b"", "", bytes(byte_count))
    runs.save_run(connection, run_id, record, owner, session_id="session", **labels)


def list_ids(connection, owner=OWNER):
    return {row.id for row in runs.list_runs(connection, owner, include_specs=False)}


def test_only_the_owners_oldest_unnamed_runs_are_deleted(connection):
    other_owner = Owner(browser_id="other")
    save_run(connection, "other", other_owner)
    save_run(connection, "named", name="Name")
    save_run(connection, "noted", note="Note")
    recent_ids = [str(index) for index in range(runs.MAX_RECENT_RUNS + 2)]
    for run_id in recent_ids:
        save_run(connection, run_id)
    assert list_ids(connection) == {"named", "noted", *recent_ids[2:]}
    assert list_ids(connection, other_owner) == {"other"}


def test_two_recent_runs_survive_the_byte_limit(connection, monkeypatch):
    monkeypatch.setattr(runs, "MAX_RECENT_BYTES", 100)
    for run_id in "abc":
        save_run(connection, run_id, byte_count=150)
    assert list_ids(connection) == {"b", "c"}


def test_named_runs_are_limited(connection, monkeypatch):
    monkeypatch.setattr(runs, "MAX_NAMED_RUNS", 1)
    save_run(connection, "first", name="First")
    with pytest.raises(UserError, match="Delete one"):
        save_run(connection, "second", name="Second")
