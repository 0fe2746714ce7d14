"""The loss landscape, against scoring the same grid with scikit-learn, one network at a time."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from backprop_playground import Run
from backprop_playground.probes.landscape import Params, compute_landscape
from benchmarks.timing import Measurement, measure_min_seconds, start_temporary_server
from tests.specs import make_network

DEEP_SPEC = {"network": make_network(*[8] * 6)}


def _create_sklearn_evaluator(run, network_count, row_count):
    """Return a function that evaluates the grid only, without the trajectory or its PCA."""
    inputs, labels = (run.data["train"][name][:row_count] for name in ("inputs", "targets"))
    inputs = inputs.astype(np.float32)
    widths = [layer.units for layer in run.spec.network.hidden]
    model = MLPClassifier(widths, activation="tanh").partial_fit(inputs, labels, classes=[0, 1])
    initial_weights = [layer["weights"].T for layer in run.weights]

    def evaluate_grid():
        for step in np.linspace(-1, 1, network_count, dtype=np.float32):
            model.coefs_ = [weights + step * weights for weights in initial_weights]
            -np.log(model.predict_proba(inputs)[np.arange(row_count), labels] + 1e-12).mean()

    return evaluate_grid


def _compare_with_sklearn(description, spec):
    run = Run(spec)
    run.train(90)
    result = compute_landscape(run, Params())
    peer = _create_sklearn_evaluator(run, result["loss"].size, result["rows"])
    duration, peer_duration = measure_min_seconds(3, lambda: compute_landscape(run, Params()), peer)
    description += f", {result['loss'].size} networks on {result['rows']} rows"
    return Measurement(
        description, 1e3 * duration, "ms", 1e3 * peer_duration, "scikit-learn", goal=2
    )


def _measure_rest_latency(server, description, spec, epochs, goal=None):
    session = server.create_session(spec)
    server.client.post(f"{session}/steps", json={"epochs": epochs}).raise_for_status()
    (min_seconds,) = measure_min_seconds(
        3, lambda: server.client.post(f"{session}/views/landscape").raise_for_status()
    )
    return Measurement(f"Landscape over REST, {description}", 1e3 * min_seconds, "ms", goal=goal)


def run_suite(options):
    yield _compare_with_sklearn("Landscape, six layers of 8", DEEP_SPEC)
    yield _compare_with_sklearn("Landscape, six layers of 26", {"network": make_network(*[26] * 6)})
    with start_temporary_server() as server:
        yield _measure_rest_latency(server, "six layers of 8", DEEP_SPEC, 1000, goal=1000)
        wide_spec = {"network": make_network(*[256] * 12), "training": {"batch_size": "full"}}
        yield _measure_rest_latency(server, "12 layers of 256", wide_spec, 30)
