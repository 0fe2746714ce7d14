"""Kept runs: every request that replaces a run keeps it, and only its owner can reach it."""

from secrets import token_hex

import pytest

from tests.classroom.fixtures import ApiClient

DRAWING = {"inputs": [[1, 1], [-1, -1]], "targets": [0, 1], "task": "classification", "extent": 6}
RATE_PATCH = {"training": {"learning_rate": 0.3}}
REWIND = ("POST", "/seek", {"epoch": 2})
REPLACING_REQUESTS = {
    "reset": [("POST", "/reset", None)],
    "data": [("PATCH", "?reset=true", {"data": {"name": "xor"}})],
    "shape": [("PATCH", "", {"network": {"hidden": [{"units": 3}]}})],
    "example": [("PUT", "/spec?reset=true", {})],
    "replay": [("POST", "/replay", {"spec": {}, "edits": []})],
    "rewind and step": [REWIND, ("POST", "/steps", {"epochs": 1})],
    "rewind and play": [REWIND, ("POST", "/play", {"until_epoch": 3})],
    "rewind and edit": [REWIND, ("PATCH", "", {"training": {"optimizer": "adam"}})],
    "rewind and weight": [REWIND, ("PATCH", "/weights", {"layer": 1, "unit": 0, "value": 1})],
}


def create_visitor(server):
    visitor = ApiClient(server)
    visitor.headers["Cookie"] = f"backprop_browser={token_hex(16)}"
    return visitor


def list_runs(caller):
    return caller.request_json("GET", "/api/runs")["runs"]


def train_session(caller, session, epochs=4):
    return caller.request_json("POST", f"{session}/steps", {"epochs": epochs})


def get_state(caller, session):
    return [caller.request_json("GET", session + route) for route in ("", "/weights", "/history")]


@pytest.fixture
def visitor(server):
    return create_visitor(server)


@pytest.mark.parametrize("requests", REPLACING_REQUESTS.values(), ids=REPLACING_REQUESTS)
def test_replaced_run_is_kept_and_restored_exactly(visitor, requests):
    session = visitor.create_session()
    train_session(visitor, session)
    visitor.request_json("PATCH", session, RATE_PATCH)
    train_session(visitor, session)
    expected = get_state(visitor, session)
    assert list_runs(visitor) == []
    for method, route, body in requests:
        status = visitor.request_json(method, session + route, body)
    (run,) = list_runs(visitor)
    assert run["id"] == status["kept_run"]
    for name in ("spec", "epoch", "train_loss", "test_accuracy"):
        assert run[name] == expected[0][name]
    visitor.request_json("PUT", f"{session}/runs/{run['id']}")
    assert get_state(visitor, session) == expected


@pytest.mark.parametrize(
    ("spec", "kept_count"),
    [
        ({}, 0),
        ({"data": DRAWING}, 1),
        ({"data": {"name": "digits"}, "network": {"hidden": [{"units": 7}]}}, 1),
    ],
)
def test_untrained_run_is_kept_if_made_by_hand(visitor, spec, kept_count):
    session = visitor.create_session(spec)
    visitor.request_json("PATCH", session, {"network": {"hidden": [{"units": 5}]}})
    assert list_runs(visitor) == []
    visitor.request_json("PUT", f"{session}/spec?reset=true", {})
    assert len(list_runs(visitor)) == kept_count


def test_named_run_reopens_only_for_its_owner(server, visitor):
    session = visitor.create_session()
    train_session(visitor, session)
    labels = {"name": "<b>第一</b>", "note": "Line 1\nLine 2"}
    path = f"/api/runs/{visitor.request_json('POST', f'{session}/runs', labels)['id']}"
    expected = train_session(visitor, session)
    reopened = f"/api/sessions/{visitor.request_json('POST', f'{path}/session')['id']}"
    assert train_session(visitor, reopened)["train_loss"] == expected["train_loss"]

    visitor.request_json("PATCH", path, {"note": "New"})
    visitor.request_json("POST", f"{path}/copy")
    assert [(run["name"], run["note"]) for run in list_runs(visitor)] == [
        (labels["name"], "New")
    ] * 2
    stranger = create_visitor(server)
    assert list_runs(stranger) == []
    for method, route in [("GET", ""), ("DELETE", ""), ("POST", "/session"), ("POST", "/copy")]:
        assert stranger.send_request(method, path + route).status_code == 401
    visitor.request_json("DELETE", path)
    assert visitor.send_request("GET", path).status_code == 404


def test_sync_keeps_one_copy_of_an_open_run_until_it_is_deleted(visitor):
    session = visitor.create_session()
    for expected_epoch in (4, 8):
        train_session(visitor, session)
        visitor.request_json("POST", f"{session}/pause")
        visitor.request_json("POST", "/api/runs/sync")
        (run,) = list_runs(visitor)
        assert run["epoch"] == expected_epoch
    visitor.request_json("DELETE", f"/api/runs/{run['id']}")
    visitor.request_json("POST", "/api/runs/sync")
    assert list_runs(visitor) == []


def test_experiments_are_listed_for_their_owner(server, visitor):
    body = {"spec": {}, "seeds": 1, "epochs": 1}
    experiment_id = visitor.request_json("POST", "/api/experiments", body)["id"]
    (experiment,) = visitor.request_json("GET", "/api/runs")["experiments"]
    assert experiment["id"] == experiment_id
    assert create_visitor(server).request_json("GET", "/api/runs")["experiments"] == []
