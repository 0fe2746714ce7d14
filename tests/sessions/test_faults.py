"""Fault injection on real server processes: kills, a full disk and exhausted quotas."""

import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count
from threading import Event

import httpx
import psutil
import pytest

from backprop_playground import Run
from tests.server import ServerProcess, decode_frame
from tests.specs import STATEFUL_SPEC, make_network
from tests.waiting import wait_until


@pytest.fixture
def private_server(tmp_path):
    with ServerProcess(tmp_path) as server:
        yield server


def has_exited(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def list_stored_ids(server):
    with closing(sqlite3.connect(server.data_dir / "playground.sqlite")) as database:
        return [row[0] for row in database.execute("SELECT id FROM sessions")]


def test_clean_shutdown_saves_updates_but_not_provisional_sessions(private_server):
    session = private_server.create_session(STATEFUL_SPEC)
    private_server.client.post("/api/sessions?provisional=true")
    before = private_server.client.post(f"{session}/steps", json={"updates": 7}).json()
    private_server.restart()
    assert list_stored_ids(private_server) == [before["id"]]
    assert private_server.client.get(session).json() == before
    after = private_server.client.post(f"{session}/steps", json={"updates": 20}).json()
    assert after["train_loss"] == Run(STATEFUL_SPEC).train(updates=27)["train_loss"]
    assert private_server.log_path.read_text() == ""


@pytest.mark.parametrize("target", ["server", "worker"])
def test_sigkill_loses_no_acknowledged_edit(private_server, target):
    playing, edited = private_server.create_session(), private_server.create_session()
    private_server.client.post(f"{playing}/play", json={"pace": 100})
    acknowledged = []

    def edit_until_killed():
        with httpx.Client(base_url=private_server.url, timeout=60, trust_env=False) as client:
            for seed in count(1):
                try:
                    client.patch(edited, json={"seed": seed}).raise_for_status()
                except httpx.TransportError:
                    assert killed.is_set() and target == "server"
                    return
                except httpx.HTTPStatusError as error:
                    assert killed.is_set()
                    assert error.response.json()["code"] == "server.worker_lost"
                    return
                acknowledged.append(seed)
                if finished.is_set():
                    return

    killed, finished = Event(), Event()
    with ThreadPoolExecutor() as threads:
        editor = threads.submit(edit_until_killed)
        try:
            observed_epoch = wait_until(lambda: private_server.client.get(playing).json()["epoch"])
            time.sleep(5)
            children = psutil.Process(private_server.process.pid).children()
            process = private_server.process if target == "server" else private_server.workers[0]
            killed.set()
            process.kill()
        finally:
            finished.set()
        editor.result()
    assert len(acknowledged) > 5
    if target == "server":
        wait_until(lambda: all(map(has_exited, children)))
        private_server.restart(kill=True)
    wait_until(lambda: private_server.client.get(playing).is_success)
    assert private_server.client.get(edited).json()["spec"]["seed"] - acknowledged[-1] in (0, 1)
    assert private_server.client.get(playing).json()["epoch"] >= observed_epoch
    assert private_server.client.post(f"{playing}/seek", json={"epoch": 1}).json()["epoch"] == 1


def test_stream_survives_worker_exit(private_server):
    session = private_server.create_session()
    with private_server.open_stream(session) as stream:
        assert "restored" not in decode_frame(stream.recv(30))
        private_server.workers[0].kill()
        assert decode_frame(stream.recv(30))["restored"]


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process's file size.")
def test_full_disk_rejects_edits_without_data_loss(private_server):
    session, other = private_server.create_session(), private_server.create_session()
    client = private_server.client
    client.patch(session, json={"seed": 1})
    request = {"seeds": 2, "epochs": 300}
    process = psutil.Process(private_server.process.pid)
    experiment = f"/api/experiments/{client.post('/api/experiments', json=request).json()['id']}"
    original_limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1000, original_limits[1]))
    before = client.post(f"{session}/steps", json={"epochs": 30}).json()
    with ThreadPoolExecutor(8) as threads:
        responses = list(
            threads.map(lambda seed: client.patch(session, json={"seed": seed}), range(2, 26))
        )
    responses += [client.delete(session), client.post("/api/sessions")]
    assert {(item.status_code, item.json()["code"]) for item in responses} == {
        (503, "server.store")
    }
    assert client.get(session).json() == before
    upload = client.post("/api/datasets", files={"file": b"1,2\n" * 400_000})
    assert (upload.status_code, upload.json()["code"]) == (503, "server.disk")
    assert client.post(f"{other}/steps", json={"epochs": 3}).json()["epoch"] == 3
    assert client.post(f"{other}/pause").json()["epoch"] == 3
    assert client.get(f"{experiment}?wait=3").json()["state"] != "failed"
    process.rlimit(psutil.RLIMIT_FSIZE, original_limits)
    assert client.get(f"{experiment}?wait=30").json()["state"] == "done"
    private_server.restart()
    assert len(list_stored_ids(private_server)) == 2
    assert private_server.client.get(other).json()["epoch"] == 3
    assert private_server.client.get(session).json() == before
    assert private_server.client.post(f"{session}/seek", json={"epoch": 7}).json()["epoch"] == 7


def test_corrupt_checkpoint_affects_only_its_session(private_server):
    damaged, intact = private_server.create_session(), private_server.create_session()
    private_server.stop()
    with (
        closing(sqlite3.connect(private_server.data_dir / "playground.sqlite")) as database,
        database,
    ):
        database.execute(
            "UPDATE sessions SET checkpoint = substr(checkpoint, 1, 900) WHERE id = ?",
            [damaged.rpartition("/")[2]],
        )
    private_server.start()
    assert "damaged" in private_server.client.get(damaged).json()["message"]
    assert private_server.client.get(intact).is_success
    assert private_server.client.delete(damaged).status_code == 204


def test_stalled_subscriber_does_not_block_other_clients(server, client):
    session = server.create_session()
    with server.open_stream(session) as stalled, server.open_stream(session) as active:
        client.post(f"{session}/play", json={"until_epoch": 300})
        while (frame := decode_frame(active.recv(30)))["epoch"] < 300:
            active.send("ack")
        stalled.close_socket()
        assert frame["train_loss"] == client.get(session).json()["train_loss"]
        assert client.post(f"{session}/steps", json={"epochs": 1}).json()["epoch"] == 301


def test_memory_quota_applies_per_browser_and_per_address(tmp_path):
    with ServerProcess(tmp_path, seats=16) as private_server, ExitStack() as stack:

        def open_session(browser, spec=None, address=None):
            headers = {
                "Cookie": f"backprop_browser={browser}",
                "X-Forwarded-For": address or "192.0.2.1",
            }
            response = private_server.client.post("/api/sessions", json=spec or {}, headers=headers)
            if response.is_success:
                stack.enter_context(
                    private_server.open_stream(f"/api/sessions/{response.json()['id']}")
                ).recv(30)
            return response

        assert open_session("greedy", {"network": make_network(500, 500)}).status_code == 422
        assert [open_session("greedy").status_code for _ in range(3)] == [201, 201, 503]
        assert all(open_session(f"student{index}").is_success for index in range(10))
        full = open_session("late")
        assert (full.status_code, full.headers["Retry-After"]) == (503, "5")
        assert open_session("elsewhere", address="192.0.2.2").is_success


def test_idle_sessions_are_evicted_and_reloaded(tmp_path):
    with ServerProcess(tmp_path, seats=4) as private_server:
        sessions = [private_server.create_session() for _ in range(8)]
        for epochs, session in enumerate(sessions):
            private_server.client.post(f"{session}/steps", json={"epochs": epochs})
        assert [private_server.client.get(session).json()["epoch"] for session in sessions] == list(
            range(8)
        )
