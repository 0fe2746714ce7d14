"""Experiment throughput through REST, and its effect on a concurrent playground session."""

from itertools import pairwise
from time import perf_counter

import numpy as np

from backprop_playground import Run
from benchmarks.peers import create_sklearn_trainer
from benchmarks.timing import Measurement, measure_min_seconds, start_temporary_server
from tests.specs import make_network

# 2-8-8-1, tanh, 250 training points, batches of 10, plain SGD.
SPEC = {"network": make_network(8, 8)}
EPOCHS = 200


def _start_experiment(client, seeds, epochs):
    body = {"spec": SPEC, "seeds": seeds, "epochs": epochs}
    return f"/api/experiments/{client.post('/api/experiments', json=body).json()['id']}"


def _run_experiment(client, seeds):
    """Start an experiment with `seeds` runs and wait for its results."""
    path, report = _start_experiment(client, seeds, EPOCHS), {"state": "queued"}
    while report["state"] in ("queued", "running"):
        report = client.get(path, params={"wait": 30}).json()
    assert report["state"] == "done"
    assert np.median([run["train_accuracy"] for run in report["runs"]]) > 0.95


def _measure_frame_intervals(server, seconds):
    """Return the intervals between the frames of a running session, in milliseconds."""
    session, arrival_times = server.create_session(SPEC), []
    with server.open_stream(session) as stream:
        server.client.post(f"{session}/play", json={"pace": 100})
        deadline = perf_counter() + seconds
        while perf_counter() < deadline:
            stream.recv()
            arrival_times.append(perf_counter())
            stream.send("ack")
    server.client.delete(session)
    return [1000 * (later - earlier) for earlier, later in pairwise(arrival_times)]


def _measure_epoch_per_network(server, seeds, rounds, cores):
    duration, peer_duration = measure_min_seconds(
        rounds,
        lambda: _run_experiment(server.client, seeds),
        create_sklearn_trainer(Run(SPEC), EPOCHS),
    )
    return Measurement(
        f"An epoch of one of {seeds:,} networks of 2-8-8-1, through REST, on {cores}",
        1e6 * duration / seeds / EPOCHS,
        "µs",
        1e6 * peer_duration / EPOCHS,
        "scikit-learn, one core",
        goal=50,
    )


def run_suite(options):
    with start_temporary_server(workers=1) as server:
        yield _measure_epoch_per_network(server, 100, 3, "one core")
    with start_temporary_server() as server:
        yield _measure_epoch_per_network(server, 100, 3, "two cores")
        yield _measure_epoch_per_network(server, 1000, 1, "two cores")
        description = "99th percentile of the gap between a session's frames"
        yield Measurement(
            f"{description}, alone", np.percentile(_measure_frame_intervals(server, 3), 99), "ms"
        )
        experiment_path = _start_experiment(server.client, 100, 20_000)
        intervals = _measure_frame_intervals(server, 3)
        assert server.client.post(f"{experiment_path}/cancel").json()["state"] == "cancelled"
        yield Measurement(
            f"{description}, beside an experiment", np.percentile(intervals, 99), "ms", goal=50
        )
