"""Load test with the server and the simulated students on one machine."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from benchmarks.students import SimulatedStudent, get_memory_megabytes
from benchmarks.timing import Measurement, measure_seconds, start_temporary_server
from tests.specs import make_network

SECONDS = 10
MNIST = Path(__file__).parents[2] / "examples" / "mnist-plain.json"


async def _simulate_class(server, student_count, pace):
    students = [SimulatedStudent(server, number) for number in range(student_count)]
    for start in range(0, student_count, 10):
        await asyncio.gather(*(student.join(pace) for student in students[start : start + 10]))
    all_statistics = await asyncio.gather(*(student.play(SECONDS) for student in students))
    memory = get_memory_megabytes(server)
    await asyncio.gather(*(student.leave() for student in students))
    return all_statistics, memory


def _measure_class(name, server, student_count, pace, goals):
    all_statistics, memory = asyncio.run(_simulate_class(server, student_count, pace))
    latencies = [latency for statistics in all_statistics for latency in statistics.latencies]
    frames, epochs = (
        [statistics.frames for statistics in all_statistics],
        [statistics.epochs for statistics in all_statistics],
    )
    for metric, value, unit, higher_is_better in [
        ("fewest frames", min(frames), "/s", True),
        ("most frames", max(frames), "/s", True),
        ("fewest epochs", min(epochs), "/s", True),
        ("controls, 95th percentile", np.percentile(latencies, 95) * 1000, "ms", False),
        (
            "most traffic",
            max(statistics.byte_count for statistics in all_statistics) / 1000,
            "KB/s",
            False,
        ),
        ("memory", memory, "MB", False),
    ]:
        if metric in goals:
            yield Measurement(
                f"{name}: {metric}",
                value,
                unit,
                goal=goals[metric],
                higher_is_better=higher_is_better,
            )


async def _count_students_until_rejected(server):
    students = []
    try:
        while True:
            await (student := SimulatedStudent(server, len(students))).join(1)
            students.append(student)
    except httpx.HTTPStatusError as error:
        assert error.response.status_code == 503
        assert error.response.json()["code"] == "server.full"
    await asyncio.gather(*(student.leave() for student in students))
    return len(students)


def _measure_latency_during_upload(server, columns):
    inputs = np.random.default_rng(0).normal(size=(20_000, columns))
    data = {"inputs": inputs.tolist(), "targets": [0, 1] * 10_000}
    body, other_session = json.dumps({"data": data}).encode(), server.create_session()
    headers, latencies = {"content-type": "application/json"}, []
    with ThreadPoolExecutor() as threads:
        future = threads.submit(server.client.post, "/api/sessions", content=body, headers=headers)
        while not future.done():
            latencies.append(measure_seconds(lambda: server.client.get(other_session)))
    future.result().raise_for_status()
    name = f"Longest wait of another session while {len(body) / 1e6:.0f} MB of inline data is sent"
    return Measurement(name, max(latencies) * 1000, "ms")


def run_suite(options):
    goals = {
        "fewest frames": 15,
        "fewest epochs": 20,
        "controls, 95th percentile": 100,
        "most traffic": 100,
        "memory": 1000,
    }
    with start_temporary_server() as server:
        yield from _measure_class("100 students at top pace", server, 100, "max", goals)
    rate_goals = {name: goals[name] for name in ("fewest frames", "fewest epochs")}
    for count in (60, 40):
        with start_temporary_server() as server:
            yield from _measure_class(
                f"{count} students at top pace", server, count, "max", rate_goals
            )
    with start_temporary_server() as server:
        if options.mnist:
            fetch_arguments = [
                "fetch",
                "mnist",
                "--from",
                options.mnist,
                "--data-dir",
                server.data_dir,
            ]
            subprocess.run(
                [sys.executable, "-m", "backprop_playground", *fetch_arguments],
                check=True,
                capture_output=True,
            )
            image_session = server.create_session(json.loads(MNIST.read_text()))
            server.client.post(f"{image_session}/play", json={"until_epoch": 20}).raise_for_status()
            experiment = {"spec": {"network": make_network(8, 8)}, "seeds": 100, "epochs": 5000}
            server.client.post("/api/experiments", json=experiment).raise_for_status()
            concurrent_goals = {
                "fewest frames": None,
                "fewest epochs": None,
                "controls, 95th percentile": 150,
            }
            yield from _measure_class(
                "100 students beside MNIST and an experiment", server, 100, "max", concurrent_goals
            )
    with start_temporary_server() as server:
        yield from _measure_class(
            "300 students", server, 300, "max", dict.fromkeys([*goals, "most frames"])
        )
    with start_temporary_server() as server:
        for columns in (7, 70):
            yield _measure_latency_during_upload(server, columns)
    with start_temporary_server() as server:
        yield Measurement(
            "Students at one address before a clear refusal",
            asyncio.run(_count_students_until_rejected(server)),
            "",
        )
