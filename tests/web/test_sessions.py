import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from backprop_playground import Run
from tests.specs import DIVERGING_SPEC, MAZUR_SPEC, STATEFUL_SPEC, make_network
from tests.waiting import wait_until


def test_rest_training_matches_notebook_run(server, client):
    session = server.create_session(STATEFUL_SPEC)
    client.post(f"{session}/steps", json={"updates": 4})
    client.post(f"{session}/play", json={"pace": 500, "until_epoch": 30})
    wait_until(lambda: client.get(session).json()["state"] == "paused")
    run = Run(STATEFUL_SPEC)
    expected = run.train(30)
    status = client.get(session).json()
    assert status == expected | {"id": status["id"]}
    for actual_layer, expected_layer in zip(
        client.get(f"{session}/weights").json()["layers"], run.weights, strict=True
    ):
        assert actual_layer.keys() == expected_layer.keys()
        assert all(
            np.array_equal(np.float32(actual_layer[name]), expected_layer[name])
            for name in expected_layer
        )


def test_weights_round_trip_and_reset_restores_initial_weights(server, client):
    session = server.create_session(MAZUR_SPEC)
    start = client.get(f"{session}/weights").json()
    assert start == MAZUR_SPEC["network"]["weights"]
    changed = {"layers": start["layers"][::-1]}
    assert client.put(f"{session}/weights", json=changed).json() == changed
    client.patch(f"{session}/weights", json={"layer": 2, "unit": 1, "source": 0, "value": 7})
    client.patch(f"{session}/weights", json={"layer": 2, "unit": 0, "value": -3})
    assert client.get(f"{session}/weights").json()["layers"][1] == {
        "weights": [[0.15, 0.2], [7, 0.3]],
        "biases": [-3, 0.35],
    }
    client.post(f"{session}/steps", json={"epochs": 3})
    assert client.post(f"{session}/reset").json()["epoch"] == 0
    assert client.get(f"{session}/weights").json() == start


def test_predict_accepts_unscaled_inputs(server, client):
    session = server.create_session({"data": {"name": "iris"}})
    client.post(f"{session}/steps", json={"epochs": 100})
    rows = [[5.1, 3.5, 1.4, 0.2], [7.2, 3.2, 6.0, 2.3]]
    prediction = client.post(f"{session}/predict", json={"inputs": rows}).json()
    assert prediction["labels"] == ["setosa", "virginica"]
    assert np.sum(prediction["outputs"], axis=1) == pytest.approx(1)
    large_prediction = client.post(f"{session}/predict", json={"inputs": rows * 1000}).json()
    assert large_prediction["labels"] == prediction["labels"] * 1000


def test_boundary_orientation_matches_predictions(server, client):
    session = server.create_session({"data": {"name": "moons"}})
    client.post(f"{session}/steps", json={"epochs": 5})
    grid = client.get(f"{session}/boundary", params={"size": 5}).json()
    point = [grid["x"][3], grid["y"][1]]
    assert point == [3, -3]
    predicted = client.post(f"{session}/predict", json={"inputs": [point]}).json()["outputs"]
    assert grid["outputs"][0][1][3] == pytest.approx(predicted[0][0], rel=1e-5)


def test_data_and_history(server, client):
    session = server.create_session({"data": {"samples": 40, "test_fraction": 0.25}})
    status = client.post(f"{session}/steps", json={"epochs": 2}).json()
    data, history = client.get(f"{session}/data").json(), client.get(f"{session}/history").json()
    assert (len(data["train"]["inputs"]), len(data["test"]["targets"])) == (30, 10)
    assert history["epoch"] == [0, 1, 2]
    assert history["test_loss"][-1] == status["test_loss"]


def test_diverged_session_serves_all_resources(server, client):
    session = server.create_session(DIVERGING_SPEC)
    status = client.post(
        f"{session}/steps", json={"epochs": 99}, headers={"Accept-Language": "zh-CN,en;q=0.8"}
    ).json()
    assert status["state"] == "diverged"
    assert "发散" in status["message"]
    assert client.post(f"{session}/play").json()["state"] == "diverged"
    for resource in ("weights", "history", "boundary"):
        assert client.get(f"{session}/{resource}").is_success
    assert client.post(f"{session}/predict", json={"inputs": [[1, 1]]}).json()["outputs"][0][0]


@pytest.mark.parametrize(
    ("patch", "field", "expected"),
    [
        ({"colour": 1}, "colour", "no such field"),
        ({"training": {"learning_rate": -1}}, "training.learning_rate", "at least 0"),
        ({"training": {"optimizer": "lion"}}, "training.optimizer", "adam"),
        ({"training": {"batch_size": "all"}}, "training.batch_size", "full"),
        ({"training": {"batch_size": True}}, "training.batch_size", "whole number"),
        ({"data": {"name": "nothing"}}, "data.name", "spiral"),
        ({"data": {"samples": 10**9}}, "data.samples", "20,000"),
        ({"data": {"name": "iris", "features": ["x1"]}}, "data.features", "one or two columns"),
        ({"data": {"inputs": [[1], [1, 2]], "targets": [0, 1]}}, "data.inputs.1", "Expected 1"),
        ({"network": make_network(*[1] * 33)}, "network.hidden", "32"),
        ({"network": make_network(5000)}, "network.hidden.0.units", "4,096"),
        ({"network": make_network(4000, 4000)}, "network.hidden", "4,000,000"),
        ({"network": make_network(3, shortcut=1)}, "network.hidden.0.shortcut", "must match"),
        (
            {"network": make_network(3, batch_norm=True), "training": {"batch_size": 1}},
            "training.batch_size",
            "at least 2",
        ),
        (
            {"network": {"output": "tanh"}, "training": {"loss": "cross_entropy"}},
            "training.loss",
            "sigmoid or softmax",
        ),
        ({"network": {"weights": {"layers": []}}}, "network.weights.layers", "Expected 3"),
    ],
)
def test_invalid_patch_names_field_and_changes_nothing(server, client, patch, field, expected):
    session = server.create_session()
    before = client.post(f"{session}/steps", json={"epochs": 1}).json()
    for response in client.patch(session, json=patch), client.post("/api/sessions", json=patch):
        assert (response.status_code, response.json()["field"]) == (422, field)
        assert expected in response.json()["message"]
    assert client.get(session).json() == before


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b'{"seed": NaN}',
        b"[]",
        b'{"\\ud800": 1}',
        b"[" * 9999,
        b'{"seed":' * 600 + b"1" + b"}" * 600,
    ],
)
def test_malformed_body_returns_json_error(server, client, body):
    for method, path in ("POST", "/api/sessions"), ("PATCH", server.create_session()):
        response = client.request(
            method, path, content=body, headers={"Content-Type": "application/json"}
        )
        assert response.is_client_error
        assert response.json()["message"]


def test_body_size_and_work_limits(server, client):
    response = client.post("/api/sessions", content=b" " * 33_000_000)
    assert (response.status_code, response.json()["code"]) == (413, "server.too_large")
    response = client.post(f"{server.create_session()}/steps", json={"epochs": 10_000_000})
    assert (response.status_code, response.json()["field"]) == (422, "epochs")


def test_long_steps_request_blocks_no_other_session_and_ends_on_pause(server, client):
    busy, other = server.create_session(), server.create_session()
    with ThreadPoolExecutor() as threads:
        long_call = threads.submit(client.post, f"{busy}/steps", json={"epochs": 2_000_000})
        wait_until(lambda: client.get(busy).json()["state"] == "running")
        assert client.post(f"{other}/steps", json={"epochs": 5}).json()["epoch"] == 5
        assert client.post(f"{busy}/steps", json={"epochs": 1}).status_code == 409
        paused = client.post(f"{busy}/pause").json()
        assert long_call.result().json() == paused
    assert 0 < paused["updates"] < 2_000_000 * 25


def test_play_does_not_exceed_pace(server, client):
    session = server.create_session()
    started = time.monotonic()
    client.post(f"{session}/play", json={"pace": 20})
    wait_until(lambda: client.get(session).json()["epoch"] >= 5)
    assert client.post(f"{session}/pause").json()["epoch"] <= 1 + 20 * (time.monotonic() - started)


def test_session_keeps_playing_when_moved_between_pools(server, client):
    session = server.create_session()
    client.post(f"{session}/play", json={"pace": 50})
    for network in make_network(256, 256, 256), make_network(3):
        assert client.patch(session, json={"network": network}).json()["state"] == "running"
        wait_until(lambda: client.get(session).json()["updates"] > 0)
    client.post(f"{session}/pause")


def test_delete_session(server, client):
    session = server.create_session()
    assert client.delete(session).status_code == 204
    assert client.get(session).status_code == client.delete(session).status_code == 404


def test_cross_origin_writes_are_rejected(server, client):
    for origin, status in ("http://other.example", 403), ("null", 403), (server.url, 201):
        assert client.post("/api/sessions", headers={"Origin": origin}).status_code == status


def test_unknown_path_returns_html_to_browser(client):
    response = client.get("/nowhere", headers={"Accept": "text/html"})
    assert response.status_code == 404
    assert "<h2>There is nothing at this address.</h2>" in response.text


def test_patch_with_reset_restarts_training(server, client):
    session = server.create_session()
    client.post(f"{session}/steps", json={"epochs": 2})
    status = client.patch(f"{session}?reset=true", json={"data": {"name": "moons"}}).json()
    assert (status["updates"], status["spec"]["data"]["name"]) == (0, "moons")
