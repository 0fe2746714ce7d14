import subprocess
import sys
from contextlib import closing

import pytest
from websockets import ConnectionClosed, InvalidStatus

from backprop_playground.store.database import Database
from backprop_playground.text import UserError
from tests.cluster import METRICS_TOKEN, TEACHER_KEY, fetch_metrics, make_bearer_header
from tests.replicas.actors import TEACHER, SchoolClass, create_session, open_socket, request_json
from tests.server import decode_frame


def count_loaded_sessions(cluster):
    return [fetch_metrics(replica)["backprop_sessions_loaded"] for replica in cluster.replicas]


def test_replicas_that_start_together_migrate_once_and_exclude_single_server(cluster):
    assert len(cluster.query_rows("SELECT * FROM alembic_version")) == 1
    with (
        closing(Database(cluster.database_url)) as database,
        pytest.raises(UserError, match="Another server"),
    ):
        database.acquire_server_lock()
    assert cluster.client.get("/metrics", headers=make_bearer_header(METRICS_TOKEN)).is_error


def test_replica_needs_postgres(monkeypatch):
    monkeypatch.setenv("BACKPROP_REPLICA", "true")
    command = [sys.executable, "-m", "backprop_playground", "serve", "--port", "0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode
    assert "needs a PostgreSQL URL" in result.stderr


@pytest.mark.parametrize("is_student", [False, True])
def test_session_is_served_everywhere_and_trained_once(cluster, is_student):
    first, second = cluster.replicas
    headers = SchoolClass(first).student if is_student else None
    files = {"file": b"a,b\n1,x\n2,y\n4,x\n7,y\n" + b"8,y\n" * 5000}
    table = request_json(second, "POST", "/api/datasets", headers, files=files)["name"]
    first_count, second_count = count_loaded_sessions(cluster)
    session = create_session(first, headers, "?provisional=true", data={"name": table})
    for index, server in enumerate([second, first, cluster, cluster, second], 1):
        status = request_json(server, "POST", f"{session}/steps", headers, json={"updates": 3})
        assert status["updates"] == 3 * index
        with open_socket(server, f"{session}/stream", headers) as socket:
            assert decode_frame(socket.recv())["updates"] == 3 * index
    assert count_loaded_sessions(cluster) == [first_count + 1, second_count]
    with open_socket(second, f"{session}/stream", headers) as socket:
        socket.recv()
        request_json(second, "DELETE", session, headers)
        with pytest.raises(ConnectionClosed, match="4404"):
            list(socket)
    assert first.client.get(session, headers=headers).status_code == 404

    created = request_json(first, "POST", "/api/experiments", headers, json={"epochs": 2})
    path = f"/api/experiments/{created['id']}?wait=30"
    assert request_json(second, "GET", path, headers)["state"] == "done"


def test_class_and_credentials_agree_on_every_replica(cluster):
    first, second = cluster.replicas
    school_class, other_class = SchoolClass(first), SchoolClass(second)

    def find_listed_class():
        classes = request_json(second, "GET", "/api/classes", TEACHER)["classes"]
        return next((item for item in classes if item["code"] == school_class.code), None)

    assert find_listed_class()["size"] == 1
    school_class.add_student(second, "Ada")
    assert find_listed_class()["size"] == 2
    session = create_session(second, school_class.student)
    assert second.client.get(session, headers=other_class.student).status_code == 403
    request_json(second, "PATCH", school_class.path, TEACHER, json={"paused": True})
    assert cluster.client.post(f"{session}/play", headers=school_class.student).status_code == 423

    for token in (other_class.token, school_class.token):
        request_json(second, "PUT", "/api/me", json={"token": token})
    student = request_json(second, "GET", "/api/me")["student"]
    assert student["class"]["code"] == school_class.code
    assert [item["code"] for item in student["other_classes"]] == [other_class.code]
    second.client.cookies.clear()

    assistants = f"{school_class.path}/assistants"
    assistant = request_json(first, "POST", assistants, TEACHER, json={"name": "Bo"})
    headers = make_bearer_header(assistant["key"])
    assert request_json(second, "GET", "/api/me", headers)["assistant"]["name"] == "Bo"
    request_json(first, "DELETE", f"{assistants}/{assistant['id']}", TEACHER)
    assert request_json(second, "GET", "/api/me", headers)["assistant"] is None

    request_json(second, "PUT", "/api/me", json={"key": TEACHER_KEY})
    cookie = {"Cookie": f"backprop_teacher={second.client.cookies['backprop_teacher']}"}
    with open_socket(cluster, f"{school_class.path}/wall", cookie) as wall:
        wall.recv()
        request_json(second, "DELETE", "/api/me")
        with pytest.raises(ConnectionClosed, match="4401"):
            while True:
                wall.recv(timeout=30)

    request_json(first, "DELETE", school_class.path, TEACHER)
    assert second.client.get(f"{school_class.path}/invitation").status_code == 404
    assert find_listed_class() is None


def test_refused_stream_reports_its_status_through_peer(cluster):
    first, second = cluster.replicas
    wall = f"{SchoolClass(first).path}/wall"
    with pytest.raises(InvalidStatus, match="401"):
        open_socket(second, wall).__enter__()
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(second, wall, TEACHER | {"Origin": "http://127.0.0.1:1"}).__enter__()
    with (
        open_socket(second, wall, {"Origin": second.url}) as socket,
        pytest.raises(ConnectionClosed, match="4401"),
    ):
        socket.recv()


def test_student_copies_visitor_session_from_other_replica(cluster):
    first, second = cluster.replicas
    student, session = SchoolClass(first).student, create_session(second)
    request_json(second, "POST", f"{session}/steps", json={"epochs": 4})
    first_count, second_count = count_loaded_sessions(cluster)
    copy = request_json(second, "POST", f"{session}/copy", student)
    assert copy["epoch"] == request_json(second, "GET", session)["epoch"] == 4
    assert request_json(second, "GET", f"/api/sessions/{copy['id']}/owner", student)["own"]
    assert count_loaded_sessions(cluster) == [first_count + 2, second_count - 1]
