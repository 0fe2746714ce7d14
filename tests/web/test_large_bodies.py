import json
import socket
from contextlib import ExitStack

import pytest

from backprop_playground import Run
from backprop_playground.discovery import import_submodules
from backprop_playground.schema.fields import MAX_JSON_CONTAINERS
from backprop_playground.sessions.quotas import needs_background_worker
from backprop_playground.web import routes
from backprop_playground.web.middleware import (
    MAX_IN_FLIGHT_BYTES,
    MAX_JSON_BYTES,
    MAX_SMALL_BODY_BYTES,
)
from backprop_playground.web.routing import Router
from tests.waiting import wait_until

JSON = {"content-type": "application/json"}
LINEAR_SPEC = {"network": {"hidden": []}}
WEIGHTS = {"layers": [{"weights": [[1.5, 2]], "biases": [3]}]}


def pad_body(text):
    return text + " " * MAX_SMALL_BODY_BYTES


@pytest.mark.parametrize(
    ("method", "route", "body", "status"),
    [
        ("POST", "/api/sessions", {"seed": 4}, 201),
        ("POST", "/api/sessions", None, 201),
        ("POST", "/api/sessions", {"training": {"optimizer": "x"}}, 422),
        ("POST", "/api/sessions", {"data": {"inputs": [[1], [2]], "targets": [1]}}, 422),
        ("PATCH", "{}", {"training": {"l2": 1e-5}}, 200),
        ("PATCH", "{}", {"training": {"l2": -1}}, 422),
        ("PATCH", "{}", [], 422),
        ("PATCH", "/api/sessions/nobody", {}, 404),
        ("PUT", "{}/spec", {"seed": 4}, 200),
        ("PUT", "{}/weights", WEIGHTS, 200),
        ("PUT", "{}/weights", {"layers": []}, 422),
        ("POST", "{}/predict", {"inputs": [[1, 2]]}, 200),
        ("POST", "{}/replay", {"spec": {"seed": 4}}, 200),
        ("POST", "/api/experiments", {"spec": {}, "seeds": 2, "epochs": 1}, 202),
        ("POST", "{}/steps", {"epochs": 2}, 200),
        ("POST", "{}/steps", {}, 422),
    ],
)
def test_large_body_gets_same_response_as_small_body(server, client, method, route, body, status):
    bodies = []
    for text in json.dumps(body), pad_body(json.dumps(body)):
        path = route.format(server.create_session(LINEAR_SPEC))
        response = client.request(method, path, content=text, headers=JSON)
        assert response.status_code == status
        bodies.append(response.json() | {"id": None})
    assert bodies[0] == bodies[1]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (pad_body('{"seed": '), "invalid.json_invalid"),
        (pad_body("[" * 100_000), "invalid.json_invalid"),
        ("[]," * (MAX_JSON_CONTAINERS + 1), "server.too_many_lists"),
    ],
    ids=["truncated", "nested", "many lists"],
)
def test_large_malformed_body_returns_error_code(server, client, text, code):
    assert client.patch(server.create_session(), content=text, headers=JSON).json()["code"] == code


def test_every_router_offloads_large_bodies():
    route_classes = {
        module.router.route_class for module in import_submodules(routes.__name__).values()
    }
    assert route_classes == {Router().route_class}


def test_session_keeps_playing_during_large_edit(server, client):
    session = server.create_session()
    client.post(f"{session}/play")
    edited = client.patch(
        session, content=pad_body('{"training": {"l2": 0.1}}'), headers=JSON
    ).json()
    wait_until(lambda: client.get(session).json()["epoch"] > edited["epoch"])
    assert client.post(f"{session}/pause").json()["spec"]["training"]["l2"] == 0.1


@pytest.mark.parametrize(("row_count", "expected"), [(2_000, False), (12_000, True)])
def test_large_inline_data_needs_background_worker(row_count, expected):
    data = {"inputs": [[0, 1], [1, 0]] * (row_count // 2), "targets": [0, 1] * (row_count // 2)}
    assert needs_background_worker(Run({"data": data}).model.resolved_spec) == expected


def test_buffered_body_bytes_are_limited_per_address(server, client):
    def post_session(text):
        return client.post("/api/sessions", content=text, headers=JSON).status_code

    head = f"POST /api/sessions HTTP/1.1\r\nHost: a\r\nContent-Length: {MAX_JSON_BYTES}\r\n\r\n"
    connection_count = 0
    with ExitStack() as stalled:
        while post_session(pad_body("{}")) != 503:
            assert (
                connection_count := connection_count + 1
            ) < 2 * MAX_IN_FLIGHT_BYTES // MAX_JSON_BYTES
            connection = stalled.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            connection.sendall(head.encode())
        assert post_session("{}") == 201
    wait_until(lambda: post_session(pad_body("{}")) == 201)


def test_chunked_json_has_the_json_limit(client):
    chunks = (b" " * 1_000_000 for _ in range(MAX_JSON_BYTES // 1_000_000 + 1))
    response = client.post("/api/sessions", content=chunks, headers=JSON)
    assert (response.status_code, response.json()["code"]) == (413, "http.413")
