"""Experiments over REST and from the command line."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from backprop_playground.commands.experiment import commands
from tests.server import ServerProcess, decode_frame
from tests.waiting import wait_until

SMALL_EXPERIMENT = {"vary": {"training.learning_rate": [0.03, 0.1]}, "seeds": 3, "epochs": 8}
LONG_EXPERIMENT = {"seeds": 4, "epochs": 100_000}


def start_experiment(client, body):
    response = client.post("/api/experiments", json=body)
    assert response.status_code == 202, response.text
    return f"/api/experiments/{response.json()['id']}"


def wait_for_report(client, path):
    return wait_until(
        lambda: (
            (report := client.get(path, params={"wait": 5}).json())["state"] == "done" and report
        ),
        timeout_seconds=120,
    )


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def finished_experiment(server):
    path = start_experiment(server.client, SMALL_EXPERIMENT)
    return path, wait_for_report(server.client, path)


def test_experiment_run_matches_session(server, client, finished_experiment):
    path, report = finished_experiment
    assert (report["progress"], len(report["runs"]), report["stacks"]) == (1, 6, 1)
    run = report["runs"][4]
    assert (run["spec"]["seed"], run["spec"]["training"]["learning_rate"]) == (1, 0.1)
    session = server.create_session(run["spec"])
    status = client.post(f"{session}/steps", json={"epochs": 8}).json()
    assert status["train_loss"] == pytest.approx(run["train_loss"], rel=1e-4)
    assert client.get(f"{path}/runs/4").json()["history"]["test_loss"][-1] == run["test_loss"]
    assert client.get(f"{path}/runs/6").status_code == 404

    (ensemble,) = decode_frame(client.get(f"{path}/surfaces").content)["stacks"]
    field = client.post(f"{session}/views/boundary", json={"size": 24}).json()["field"]
    np.testing.assert_allclose(ensemble["fields"][4], field, rtol=0.03, atol=0.01)


def test_csv_exports_match_report(client, finished_experiment):
    path, report = finished_experiment
    results = parse_csv(client.get(f"{path}/results.csv").content)
    assert [float(row["test_loss"]) for row in results] == [
        run["test_loss"] for run in report["runs"]
    ]
    assert [row["training.learning_rate"] for row in results] == ["0.03"] * 3 + ["0.1"] * 3
    last = parse_csv(client.get(f"{path}/curves.csv").content)[-1]
    assert (last["run"], last["updates"]) == ("5", "200")
    assert last["train_loss"] == results[-1]["train_loss"]


def test_cli_matches_server(client, finished_experiment, tmp_path):
    path, report = finished_experiment
    request, table = tmp_path / "rates.json", tmp_path / "out.csv"
    request.write_text(json.dumps(SMALL_EXPERIMENT))

    def run_command(*options):
        return CliRunner().invoke(commands, [str(request), *options], catch_exceptions=False).stdout

    assert json.loads(run_command("--json"))["runs"] == report["runs"]
    assert f"{report['groups'][1]['succeeded']} of 3" in run_command("--csv", str(table))
    assert table.read_bytes() == client.get(f"{path}/results.csv").content


def test_long_experiment_blocks_nothing_and_cancel_keeps_partial_results(server, client):
    path = start_experiment(client, LONG_EXPERIMENT)
    wait_until(lambda: client.get(path).json()["progress"] > 0)
    assert client.post(f"{server.create_session()}/steps", json={"epochs": 3}).json()["epoch"] == 3
    wait_for_report(client, start_experiment(client, SMALL_EXPERIMENT))
    assert client.get(path).json()["state"] == "running"

    report = client.post(f"{path}/cancel").json()
    assert report["state"] == "cancelled"
    assert 0 < report["progress"] < 1
    assert {run["state"] for run in report["runs"]} == {"cancelled"}
    assert all(run["train_loss"] > 0 for run in report["runs"])
    assert client.get(path).json() == report
    assert client.delete(path).status_code == 204
    assert client.get(path).json()["code"] == "experiments.errors.unknown"


def test_unfinished_experiments_are_limited_per_client(client):
    paths = [start_experiment(client, LONG_EXPERIMENT) for _ in range(20)]
    rejected = client.post("/api/experiments", json=SMALL_EXPERIMENT)
    for path in paths:
        client.delete(path)
    assert (rejected.status_code, rejected.json()["code"]) == (429, "experiments.errors.unfinished")


def test_run_limit_error_states_run_count(client):
    response = client.post("/api/experiments?lang=zh", json={"seeds": 5000})
    assert response.status_code == 422
    assert "5,000 次训练" in response.json()["message"]


def test_experiments_survive_server_and_worker_crashes(tmp_path):
    def load_checkpoints():
        with closing(sqlite3.connect(tmp_path / "playground.sqlite")) as database:
            query = "SELECT trainer FROM experiment_stacks WHERE trainer IS NOT NULL"
            return database.execute(query).fetchall()

    with ServerProcess(tmp_path) as server:
        done = start_experiment(server.client, SMALL_EXPERIMENT)
        before = wait_for_report(server.client, done)
        unfinished = start_experiment(server.client, LONG_EXPERIMENT)
        wait_until(load_checkpoints)
        server.restart(kill=True)
        assert server.client.get(done).json() == before
        assert server.client.get(f"{unfinished}/runs/0").json()["train_loss"] > 0

        checkpoints = load_checkpoints()
        for worker in server.workers:
            worker.kill()
        wait_until(lambda: load_checkpoints() != checkpoints)
        assert server.client.get(unfinished).json()["state"] == "running"
    assert "Traceback" not in server.log_path.read_text()
