from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event
from time import monotonic

import psutil
import pytest

from tests.cluster import fetch_metrics
from tests.replicas.actors import (
    TEACHER,
    ReconnectingStream,
    SchoolClass,
    create_session,
    request_json,
)
from tests.waiting import wait_until

PACE = 10  # Epochs per second.


def set_learning_rate(server, session, headers, rate):
    request_json(server, "PATCH", session, headers, json={"training": {"learning_rate": rate}})


def get_learning_rate(server, session, headers):
    return request_json(server, "GET", session, headers)["spec"]["training"]["learning_rate"]


def get_stored_progress(cluster, experiment_id):
    query = "SELECT md5(outcomes) FROM experiment_stacks WHERE experiment_id = %s ORDER BY stack"
    return cluster.query_rows(query, experiment_id)


@pytest.mark.parametrize("index", [0, 1])
def test_pages_wall_and_experiments_continue_after_kill(cluster, index):
    victim = cluster.replicas[index]
    school_class = SchoolClass(victim)
    student = school_class.student
    session = create_session(victim, student)
    body = {"epochs": 100_000, "seeds": 1}
    experiment_id = request_json(victim, "POST", "/api/experiments", json=body)["id"]
    with (
        ReconnectingStream(cluster, f"{session}/stream", student) as page,
        ReconnectingStream(cluster, f"{school_class.path}/wall", TEACHER) as wall,
    ):
        set_learning_rate(cluster, session, student, 0.02)
        request_json(cluster, "POST", f"{session}/play", student, json={"pace": PACE})
        wait_until(lambda: page.find_message(0, lambda frame: frame["epoch"] > 6 * PACE))
        school_class.add_student(cluster, "Ada")
        killed_at, epoch = monotonic(), page.messages[-1][1]["epoch"]
        victim.stop(kill=True)
        stopped_at, progress = monotonic(), get_stored_progress(cluster, experiment_id)
        page_time, frame = wait_until(
            lambda: page.find_message(killed_at, lambda frame: frame.get("restored"))
        )
        # Only the first update of a connection has every student.
        wall_time, _ = wait_until(
            lambda: wall.find_message(stopped_at, lambda update: len(update["students"]) == 2)
        )
    assert max(page_time, wall_time) - killed_at < 10
    assert frame["epoch"] >= epoch - 5 * PACE
    assert frame["spec"]["training"]["learning_rate"] == 0.02
    wait_until(lambda: get_stored_progress(cluster, experiment_id) != progress)
    request_json(cluster, "DELETE", f"/api/experiments/{experiment_id}")


def test_frozen_replica_overwrites_nothing(cluster):
    frozen, survivor = cluster.replicas
    student = SchoolClass(frozen).student
    session = create_session(frozen, student)
    request_json(frozen, "POST", f"{session}/play", student, json={"pace": PACE})
    query = "SELECT saved_at, checkpoint FROM sessions WHERE id = %s", session.rpartition("/")[2]
    process = psutil.Process(frozen.process.pid)
    # The worker goes on training, so a checkpoint is waiting when the web process wakes.
    process.suspend()
    try:
        get_learning_rate(survivor, session, student)
        set_learning_rate(survivor, session, student, 0.0123)
        expected = cluster.query_rows(*query)
    finally:
        process.resume()
    assert frozen.process.wait(60) == 1
    assert "others took over" in frozen.log_path.read_text()
    assert cluster.query_rows(*query) == expected
    assert get_learning_rate(cluster, session, student) == 0.0123


@contextmanager
def edit_continuously(cluster, session, headers):
    """On exit, raises if any request failed or any acknowledged step was lost."""
    stopped = Event()

    def send_edits():
        for number in count(1):
            set_learning_rate(cluster, session, headers, number / 1e5)
            status = request_json(cluster, "POST", f"{session}/steps", headers, json={"updates": 1})
            assert status["updates"] == number
            assert status["spec"]["training"]["learning_rate"] == number / 1e5
            if stopped.wait(0.05):
                return

    with ThreadPoolExecutor(1) as threads:
        future = threads.submit(send_edits)
        try:
            yield
        finally:
            stopped.set()
    future.result()


def test_replica_leaves_and_joins_without_errors(cluster):
    first, second = cluster.replicas
    student = SchoolClass(first).student
    provisional_session = create_session(first, student, "?provisional=true")
    with (
        edit_continuously(cluster, create_session(first, student), student),
        edit_continuously(cluster, create_session(first), None),
        edit_continuously(cluster, create_session(second), None),
    ):
        first.restart()
        second.stop()
    assert request_json(cluster, "GET", provisional_session, student)["epoch"] == 0
    assert fetch_metrics(first)["backprop_leases"] >= 3


def test_replicas_keep_their_work_when_postgres_restarts(cluster):
    first, second = cluster.replicas
    session = create_session(first, query="?provisional=true")
    cluster.postgres.stop()
    assert second.client.get(session).status_code == 503
    cluster.postgres.start()
    set_learning_rate(second, session, None, 0.02)
    assert [replica.process.poll() for replica in cluster.replicas] == [None, None]
