"""Speed as ratios in one run: to release 0.2.0 (installed in `--baseline`), JAX and PyTorch.

`--rows` selects among the keys of `ROW_GROUPS`. The `tables` suite compares with pandas.
"""

import asyncio
import os
from contextlib import ExitStack
from functools import partial
from math import ceil
from statistics import mean, median
from time import perf_counter
from unittest.mock import patch

import psutil

from backprop_playground import Run
from backprop_playground.schema.detection_presets import get_detection_presets
from benchmarks.mnist import install_mnist, load_mnist_example
from benchmarks.students import SimulatedStudent
from benchmarks.suites.page import measure_click_latency
from benchmarks.timing import (
    Measurement,
    measure_min_seconds,
    measure_seconds,
    start_temporary_server,
)
from tests.browser.conftest import LAPTOP, launch_browser
from tests.specs import make_network

BASELINE = "0.2.0"
ROUNDS, ROUND_SECONDS = 5, 0.15
# Hidden layer sizes, and the required speedup over the baseline at batch size 10.
SHAPES = {(4, 2): 2.5, (8, 8): 2.3, (8,) * 6: 1.8}
XOR_DATA = {"inputs": [[0, 0], [0, 1], [1, 0], [1, 1]], "targets": [0, 1, 1, 0], "test_fraction": 0}
VARIANTS = {
    "2-8-8-1 with Adam": {"training": {"optimizer": "adam", "learning_rate": 0.003}},
    "2-8-8-1 with dropout": {"network": make_network(8, 8, dropout=0.2)},
    "2-8-8-1 with batch normalization": {"network": make_network(8, 8, batch_norm=True)},
    "2-8-8-3 with softmax": {"data": {"name": "spirals", "classes": 3}},
    "XOR's four points": {"data": XOR_DATA, "network": make_network(2)},
}
STUDENT_COUNT, STUDENT_PACE, CLASS_SECONDS = 100, 20, 8


def _request_steps(server, session, **body):
    status = server.client.post(f"{session}/steps", json=body).raise_for_status().json()
    assert status["state"] == "paused", status["state"]


def _compare_epochs(servers, name, spec, goal, with_jax=False):
    steps = [partial(_request_steps, server, server.create_session(spec)) for server in servers]
    for request_steps in steps:
        request_steps(epochs=20)
    epochs = ceil(ROUND_SECONDS * 100 / measure_seconds(partial(steps[0], epochs=100)))
    trainers = [partial(request_steps, epochs=epochs) for request_steps in steps]
    if with_jax:
        from benchmarks.jax_peer import create_jax_trainer

        trainers.append(create_jax_trainer(Run(spec), epochs))
    duration, baseline, *jax = (
        seconds / epochs * 1e6 for seconds in measure_min_seconds(ROUNDS, *trainers)
    )
    yield Measurement(f"An epoch of {name}", duration, "µs", baseline, BASELINE, goal)
    if with_jax:
        yield Measurement(f"An epoch of {name}", duration, "µs", *jax, "JAX")


def _compare_shapes(batch_size, servers, options):
    for hidden, goal in SHAPES.items():
        name = f"{'-'.join(map(str, (2, *hidden, 1)))}, batch {batch_size}"
        spec = {"network": make_network(*hidden), "training": {"batch_size": batch_size}}
        is_online = batch_size == 1
        yield from _compare_epochs(servers, name, spec, 6 if is_online else goal, not is_online)


def _compare_variants(servers, options):
    for name, overrides in VARIANTS.items():
        yield from _compare_epochs(servers, name, {"network": make_network(8, 8)} | overrides, 2)


def _get_cpu_seconds(server):
    parent = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:2]) for process in [parent, *parent.children()])


async def _simulate_class(server):
    """Return the server's CPU milliseconds, frames and epochs for each student and second."""
    students = [SimulatedStudent(server, number) for number in range(STUDENT_COUNT)]
    for start in range(0, STUDENT_COUNT, 10):
        await asyncio.gather(*(student.join(STUDENT_PACE) for student in students[start:][:10]))
    started_at, start_cpu_seconds = perf_counter(), _get_cpu_seconds(server)
    rates = await asyncio.gather(*(student.play(CLASS_SECONDS) for student in students))
    core_count = (_get_cpu_seconds(server) - start_cpu_seconds) / (perf_counter() - started_at)
    await asyncio.gather(*(student.leave() for student in students))
    return (
        1000 * core_count / STUDENT_COUNT,
        mean(rate.frames for rate in rates),
        mean(rate.epochs for rate in rates),
    )


def _compare_class(servers, options):
    cpu, frames, epochs = zip(*map(asyncio.run, map(_simulate_class, servers)), strict=True)
    name = f"Each of {STUDENT_COUNT} students"
    yield Measurement(f"{name}: server CPU time", cpu[0], "ms/s", cpu[1], BASELINE, 2)
    # The CPU times describe the same work only if these two ratios are near 1.
    for metric, (rate, baseline) in {"frames": frames, "epochs": epochs}.items():
        yield Measurement(f"{name}: {metric}", rate, "/s", baseline, BASELINE, None, True)


def _compare_wide_network(servers, options):
    from benchmarks.torch_reference import DEFAULT_THREAD_COUNT, create_torch_trainer

    spec, updates = load_mnist_example("plain"), 100
    trainers = []
    for server in servers:
        install_mnist(options.mnist, server.data_dir)
        session = server.create_session(spec)
        trainers.append(partial(_request_steps, server, session, updates=updates))
    run = Run(spec, servers[0].data_dir)
    trainers.append(create_torch_trainer(run, updates, DEFAULT_THREAD_COUNT))
    duration, baseline, torch = (
        seconds / updates * 1000 for seconds in measure_min_seconds(3, *trainers)
    )
    name = "One update of 784-800-800-10, all cores"
    yield Measurement(name, duration, "ms", baseline, BASELINE, 1.5)
    yield Measurement(name, duration, "ms", torch, "PyTorch", 1)


def _compare_convolution(servers, options):
    from benchmarks.torch_reference import create_torch_trainer

    install_mnist(options.mnist, servers[0].data_dir)
    lenet, yolo = load_mnist_example("lenet"), get_detection_presets()["yolo"]
    # The YOLO network's largest permitted batch is 616.
    for network_name, spec, batch_size, updates in (
        ("LeNet", lenet, 64, 20),
        ("LeNet", lenet, 640, 2),
        ("the YOLO network", yolo, 64, 6),
        ("the YOLO network", yolo, 500, 1),
    ):
        run = Run(spec, servers[0].data_dir)
        run.patch({"training": {"batch_size": batch_size}})
        duration, torch = (
            seconds / updates * 1000
            for seconds in measure_min_seconds(
                ROUNDS,
                partial(run.trainer.run_updates, updates),
                create_torch_trainer(run, updates, 1),
            )
        )
        name = f"One update of {network_name}, batch {batch_size}, one thread, without a server"
        yield Measurement(name, duration, "ms", torch, "PyTorch", 1.7)


def _measure_control_latency(browser, server):
    """Drives the page only through what both versions share: routes and accessible names."""
    with browser.new_context(**LAPTOP) as context:
        page = context.new_page()
        with page.expect_websocket() as stream:
            page.goto(server.url)
        session_url = stream.value.url.replace("ws:", "http:").partition("/stream")[0]
        assert page.request.patch(session_url, data={"network": make_network(*(8,) * 6)}).ok
        page.wait_for_selector(".main-svg")
        page.get_by_role("slider", name="Pace").press("End")
        page.get_by_role("button", name="Play", exact=True).click()
        latency = measure_click_latency(page, click_count=12)
        assert page.request.get(session_url).json()["state"] == "running"
        page.request.post(f"{session_url}/pause")
    return latency


def _compare_control_latency(servers, options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        measure_latency = partial(_measure_control_latency, launch_browser(playwright))
        latencies = [measure_latency(server) for server in servers * 2]
    name = "A control's effect on screen, 6 layers of 8 at top pace"
    yield Measurement(name, median(latencies[::2]), "ms", median(latencies[1::2]), BASELINE, 1.5)


ROW_GROUPS = {
    "epochs": partial(_compare_shapes, 10),
    "online": partial(_compare_shapes, 1),
    "variants": _compare_variants,
    "class": _compare_class,
    "wide": _compare_wide_network,
    "convolution": _compare_convolution,
    "control": _compare_control_latency,
}
_MNIST_GROUPS = ("wide", "convolution")


def run_suite(options):
    if not options.baseline:
        print(f"Skipped: give the directory where {BASELINE} is installed with --baseline.")
        return
    if not (options.baseline / "backprop_playground").is_dir():
        raise SystemExit(f"--baseline: {options.baseline} has no backprop_playground directory.")
    with ExitStack() as stack:
        servers = [stack.enter_context(start_temporary_server())]
        with patch.dict(os.environ, PYTHONPATH=str(options.baseline.resolve())):
            servers.append(stack.enter_context(start_temporary_server()))
        for name in options.rows or ROW_GROUPS:
            if name in _MNIST_GROUPS and not options.mnist:
                print(f"Skipped {name}: give the MNIST directory with --mnist.")
            else:
                yield from ROW_GROUPS[name](servers, options)
