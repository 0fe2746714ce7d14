"""Probes have no side effects: a probed run stays bit-identical to an unprobed run."""

from contextlib import suppress
from functools import partial

import numpy as np

from backprop_playground import Run, check
from backprop_playground.probes import landscape
from backprop_playground.probes.hints import find_hint
from backprop_playground.probes.views import get_views
from backprop_playground.text import UserError
from tests.nn.image_specs import make_conv, make_digits_spec, make_pool
from tests.specs import STATEFUL_SPEC, make_network
from tests.training.test_detection import make_spec as make_detector_spec
from tests.training.test_pretraining import SPEC as PRETRAINING_SPEC
from tests.waiting import wait_until

# Each view applies to at least one spec. In the first spec, an epoch ends with a partial batch.
SPECS = [
    STATEFUL_SPEC | {"data": {"name": "gaussians", "samples": 66}},
    STATEFUL_SPEC | {"data": {"name": "sine", "samples": 66}},
    {
        "data": {"name": "xor_gate"},
        "network": make_network(2, activation="step") | {"output": "step"},
    },
    make_digits_spec(
        make_conv(2, 3, batch_norm=True), make_pool("max", 2, 2, dropout=0.2), batch_size=500
    ),
    make_detector_spec("grid").model_dump(),
    PRETRAINING_SPEC,
    {"data": {"name": "xor", "samples": 40}, "network": {"hidden": [], "experts": 2}},
]
PROBES = [("trace", {"sample": 3}), ("trace", {"batch": "next"}), ("gradient-check", None)]


def assert_same_state(probed, reference):
    actual, expected = (run.model.trainer.get_state() for run in (probed, reference))
    assert actual.values == expected.values
    assert {name: array.tobytes() for name, array in actual.arrays.items()} == {
        name: array.tobytes() for name, array in expected.arrays.items()
    }


def test_probes_between_updates_have_no_side_effects():
    views = {
        name: partial(view.compute_view, params=view.params()) for name, view in get_views().items()
    }
    probes = views | {
        "sample": lambda run: run.trace(2),
        "batch": lambda run: run.trace(batch="next"),
        "check": Run.gradient_check,
        "find_hint": find_hint,
        "landscape": partial(landscape.compute_landscape, params=landscape.Params(size=5)),
    }
    succeeded = set()
    for spec in SPECS:
        probed, reference = Run(spec), Run(spec)
        for _ in range(6):
            for name, probe in probes.items():
                with suppress(UserError):
                    probe(probed)
                    succeeded.add(name)
            probed.train(updates=1)
        reference.train(updates=6)
        assert_same_state(probed, reference)
    assert succeeded == set(probes)


def test_check_isolates_run_from_mutated_arguments():
    def overwrite_arguments(weights, biases, x, y):
        for array in (*weights, *biases, x, y):
            array.fill(7)

    spec = {"network": make_network(3), "training": {"precision": "float64"}}
    probed, reference = Run(spec), Run(spec)
    check(overwrite_arguments, probed)
    for run in (probed, reference):
        run.train(epochs=1)
    assert_same_state(probed, reference)


def test_rest_probes_during_training_have_no_side_effects(server, client):
    calls = [*PROBES, *((f"views/{name}", {}) for name in get_views())]
    succeeded = set()
    for spec in SPECS:
        probed, reference = server.create_session(spec), server.create_session(spec)
        client.post(f"{probed}/play", json={"pace": 20})
        wait_until(lambda session=probed: client.get(session).json()["updates"])
        for path, body in calls:
            if client.post(f"{probed}/{path}", json=body).is_success:
                succeeded.add(path)
        updates = client.post(f"{probed}/pause").json()["updates"]
        for session, update_count in ((probed, 5), (reference, updates + 5)):
            client.post(f"{session}/steps", json={"updates": update_count})
        assert client.get(f"{probed}/weights").content == client.get(f"{reference}/weights").content
    assert succeeded == {path for path, _ in calls}


def test_least_certain_point_has_probability_nearest_half():
    run = Run({"data": {"name": "moons"}})
    run.train(epochs=20)
    view = get_views()["least_certain"]
    probabilities = run.predict(run.data["train"]["inputs"])[:, 0]
    assert view.compute_view(run, view.params()) == {"sample": np.abs(probabilities - 0.5).argmin()}
