"""The effect of MNIST training on another session."""

import json
from time import perf_counter

import numpy as np

from benchmarks.mnist import install_mnist, load_mnist_example
from benchmarks.timing import Measurement, start_temporary_server

MEASUREMENT_SECONDS = 4


def _record_frame_times(stream, others=()):
    """Return the arrival times of the frames of `stream`. Frames of `others` are only acked."""
    times = [perf_counter()]
    while times[-1] < times[0] + MEASUREMENT_SECONDS:
        stream.recv()
        times.append(perf_counter())
        stream.send("ack")
        for other in others:
            try:
                other.recv(0)
                other.send("ack")
            except TimeoutError:
                pass
    return np.array(times[1:])


def _measure_concurrent_session(source_directory):
    with start_temporary_server() as server:
        install_mnist(source_directory, server.data_dir)
        foreground, background = (
            server.create_session(),
            [server.create_session(load_mnist_example(name)) for name in ("plain", "lenet")],
        )
        with (
            server.open_stream(foreground) as foreground_stream,
            server.open_stream(background[0]) as first_stream,
            server.open_stream(background[1]) as second_stream,
        ):
            server.client.post(f"{foreground}/play", json={"pace": 100})
            intervals_by_condition = {"alone": np.diff(_record_frame_times(foreground_stream))}
            for session, stream in zip(background, (first_stream, second_stream), strict=True):
                views = {name: {} for name in ("feature_maps", "filters", "misread")}
                stream.send(json.dumps({"views": views}))
                server.client.post(f"{session}/play")
            intervals_by_condition["while two people train on MNIST"] = np.diff(
                _record_frame_times(foreground_stream, (first_stream, second_stream))
            )
    for condition, intervals in intervals_by_condition.items():
        yield Measurement(
            f"Playground frames {condition}",
            1 / intervals.mean(),
            "a second",
            goal=25,
            higher_is_better=True,
        )
        yield Measurement(
            f"Longest wait for a frame {condition}", 1000 * intervals.max(), "ms", goal=100
        )


def run_suite(options):
    if not options.mnist:
        print("Skipped: give the MNIST directory with --mnist.")
        return
    yield from _measure_concurrent_session(options.mnist)
