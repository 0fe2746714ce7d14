"""Training time through REST (250 rows, batch size 10), compared with other libraries."""

from functools import partial
from statistics import median

from backprop_playground import Run
from benchmarks.peers import create_sklearn_trainer, start_convnet_trainer
from benchmarks.timing import (
    Measurement,
    measure_min_seconds,
    measure_seconds,
    start_temporary_server,
)
from tests.specs import make_network

EPOCHS, PEER_EPOCHS, ROUNDS, CONVNET_ROUNDS = 1000, 60, 5, 15
# Hidden layer sizes, and the required speedup over ConvNetJS.
SHAPES = {(4, 2): 0.8, (8, 8): 2, (8,) * 6: 1.6, (64, 64): 20}
VARIANTS = {
    "batch 1": {"training": {"batch_size": 1}},
    "Adam": {"training": {"optimizer": "adam", "learning_rate": 0.003}},
    "dropout": {"network": make_network(8, 8, dropout=0.2)},
    "batch normalization": {"network": make_network(8, 8, batch_norm=True)},
}


def _create_step_request(server, spec, **body):
    path = f"{server.create_session(spec)}/steps"
    return lambda: server.client.post(path, json=body).raise_for_status()


def _compare_with_sklearn(server, name, spec, epoch_divisor=1, goal=None):
    epochs, peer_epochs = max(EPOCHS // epoch_divisor, 2), max(PEER_EPOCHS // epoch_divisor, 2)
    duration, peer_timing = measure_min_seconds(
        ROUNDS,
        _create_step_request(server, spec, epochs=epochs),
        create_sklearn_trainer(Run(spec), peer_epochs),
    )
    return Measurement(
        name, duration / epochs * 1e6, "µs", peer_timing / peer_epochs * 1e6, "scikit-learn", goal
    )


def _compare_with_convnet(server, hidden, goal):
    spec = {"network": make_network(*hidden)}
    run = Run(spec)
    # Rounds of similar duration are equally exposed to timing noise.
    peer_epochs = round(EPOCHS / max(goal, 1))
    with (
        start_convnet_trainer(run, peer_epochs, False) as train_only,
        start_convnet_trainer(run, peer_epochs, True) as train_and_evaluate,
    ):
        duration, *peer_timing = measure_min_seconds(
            CONVNET_ROUNDS,
            _create_step_request(server, spec, epochs=EPOCHS),
            train_only,
            train_and_evaluate,
        )
    name = f"An epoch of {'-'.join(map(str, (2, *hidden, 1)))}"
    create_measurement = partial(Measurement, name, duration / EPOCHS * 1e6, "µs")
    yield create_measurement(peer_timing[0] / peer_epochs * 1e6, "ConvNetJS, training only", goal)
    yield create_measurement(peer_timing[1] / peer_epochs * 1e6, "ConvNetJS, scoring too")


def _measure_round_trip(server):
    request_update, request_health = (
        _create_step_request(server, {}, updates=1),
        partial(server.client.get, "/healthz"),
    )
    duration, health_duration = map(
        median,
        zip(
            *(
                (measure_seconds(request_update), measure_seconds(request_health))
                for _ in range(1000)
            ),
            strict=True,
        ),
    )
    return Measurement(
        "One update, round trip", duration * 1e6, "µs", health_duration * 1e6, "`/healthz`", 1 / 3
    )


def run_suite(options):
    with start_temporary_server() as server:
        base = {"network": make_network(8, 8)}
        yield _compare_with_sklearn(server, "An epoch of 2-8-8-1", base, goal=12)
        for hidden, goal in SHAPES.items():
            yield from _compare_with_convnet(server, hidden, goal)
        for variant, overrides in VARIANTS.items():
            for scale in (1, 10):
                spec = base | overrides | {"data": {"samples": 500 * scale}}
                name = f"2-8-8-1 with {variant}, {250 * scale:,} points"
                if "training" in overrides:
                    yield _compare_with_sklearn(server, name, spec, epoch_divisor=10 * scale)
                else:
                    (duration,) = measure_min_seconds(
                        ROUNDS, _create_step_request(server, spec, epochs=200 // scale)
                    )
                    yield Measurement(name, duration / (200 // scale) * 1e6, "µs")
        yield _measure_round_trip(server)
