"""Properties of all drawer views: they have no side effects and handle edge-case runs."""

from contextlib import suppress

import numpy as np
import pytest

from backprop_playground.sessions.frames import encode_frame
from backprop_playground.text import UserError
from backprop_playground.web.responses import make_json_response
from tests.probes.view_helpers import DRAWER_VIEW_NAMES, compute_view, create_trained_run
from tests.specs import DIVERGING_SPEC, MAZUR_SPEC, STATEFUL_SPEC, make_network

REGRESSION_ERRORS = {"bayes": "posterior", "mistakes": "classes"}
IMAGE_ERRORS = dict.fromkeys(["hidden_space", "landscape", "mistakes", "hint"], "images")
SMALL_DIGITS_DATA = {"name": "digits", "test_fraction": 0.95}
EDGE_CASE_SPECS = {
    "images": ({"data": SMALL_DIGITS_DATA}, IMAGE_ERRORS | {"bayes": "posterior"}),
    "feature maps": (
        {"data": SMALL_DIGITS_DATA, "network": {"hidden": [{"type": "conv"}, {"type": "pool"}]}},
        IMAGE_ERRORS | {"bayes": "posterior"},
    ),
    "diverged": (DIVERGING_SPEC, REGRESSION_ERRORS),
    "diverged in float64": (
        DIVERGING_SPEC | {"training": {"learning_rate": 1, "precision": "float64"}},
        REGRESSION_ERRORS | {"hidden_space": "overflow", "landscape": "overflow"},
    ),
    "diverged classifier": (
        {
            "network": make_network(4, 4, activation="relu"),
            "training": {"learning_rate": 10, "l2": 10},
        },
        {"hidden_space": "overflow"},
    ),
    "one input, no hidden layer": (
        {"data": {"name": "sine"}, "network": make_network()},
        REGRESSION_ERRORS,
    ),
    "one sample": (MAZUR_SPEC, REGRESSION_ERRORS),
    "no inputs": ({"data": {"features": []}}, {}),
    "a lone bias": (
        {"data": {"features": []}, "network": make_network()},
        {"landscape": "one_weight"},
    ),
    "all zeros": ({"network": {"init": {"kind": "zero"}}}, {}),
    "thresholds": ({"network": make_network(3, activation="step") | {"output": "step"}}, {}),
    "no test part": ({"data": {"name": "blobs", "classes": 8, "test_fraction": 0}}, {}),
    "one training row": ({"data": {"samples": 4, "test_fraction": 0.95}}, {}),
    "many columns": ({"data": {"name": "wine"}}, {"bayes": "posterior"}),
}


@pytest.mark.parametrize("epochs", [0, 12])
@pytest.mark.parametrize("name", EDGE_CASE_SPECS)
def test_views_return_result_or_expected_error_for_edge_cases(name, epochs):
    spec, expected_errors = EDGE_CASE_SPECS[name]
    run, actual_errors = create_trained_run(spec, epochs), {}
    for view_name in DRAWER_VIEW_NAMES:
        try:
            result = compute_view(run, view_name)
        except UserError as error:
            actual_errors[view_name] = error.message.key.removeprefix("drawer.refusal.")
        else:
            with np.errstate(all="ignore"):
                assert encode_frame(result) and make_json_response(result).body
    assert actual_errors == {
        key: code for key, code in expected_errors.items() if epochs or code != "overflow"
    }


def test_views_leave_weights_bit_identical():
    spec = STATEFUL_SPEC | {"data": {"name": "blobs", "samples": 62, "noise": 0.3}}
    probed = create_trained_run(spec, 0)
    for _ in range(6):
        probed.train(updates=5)
        for name in DRAWER_VIEW_NAMES:
            compute_view(probed, name)
    reference = create_trained_run(spec, 0)
    reference.train(updates=30)
    for name, array in reference.take_snapshot().trainer_state.arrays.items():
        assert probed.take_snapshot().trainer_state.arrays[name].tobytes() == array.tobytes()


@pytest.mark.parametrize(
    "spec",
    [
        {"network": make_network(*[256] * 12), "data": {"samples": 200}},
        {"data": {"name": "cones", "samples": 20_000}},
    ],
)
def test_view_size_is_bounded_for_large_runs(spec):
    run = create_trained_run(spec | {"training": {"batch_size": "full"}}, 3)
    sizes = []
    for name in DRAWER_VIEW_NAMES:
        with suppress(UserError):
            sizes.append(len(encode_frame(compute_view(run, name))))
    assert len(sizes) >= 5
    assert max(sizes) < 30_000


def test_views_are_served_over_rest(server, client):
    session = server.create_session({"data": {"name": "moons"}})
    status = client.post(f"{session}/steps", json={"epochs": 5}).json()
    result = {
        name: client.post(f"{session}/views/{name}").raise_for_status().json()
        for name in DRAWER_VIEW_NAMES
    }
    assert result["landscape"]["path"]["loss"][-1] == pytest.approx(status["train_loss"], rel=1e-4)
    assert result["metrics"]["test"]["accuracy"] == status["test_accuracy"]
    client.patch(session, json={"data": {"name": "spiral"}})
    response = client.post(f"{session}/views/bayes")
    assert (response.status_code, response.json()["code"]) == (422, "drawer.refusal.posterior")
