"""The chain rule expansion, checked against Mazur's example and against backpropagation."""

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.text import UserError
from tests.nn.image_specs import make_conv, make_digits_spec
from tests.probes.view_helpers import compute_view, create_trained_run
from tests.specs import MAZUR_SPEC, make_network

SHORTCUT_LAYERS = [
    {"units": 2, "activation": "gelu", "dropconnect": 0.3, "shortcut": 1},
    {"units": 2, "activation": "tanh", "slope": 2, "dropout": 0.3, "batch_norm": True},
    {"units": 2, "activation": "leaky_relu", "shortcut": 2},
    {"units": 2, "activation": "sine", "shortcut": 1},
]


def test_chain_matches_mazur_example(server, client):
    (path,) = Run(MAZUR_SPEC).chain(2, 0, 0)["paths"]
    assert [(factor["of"]["name"], factor["by"]["name"]) for factor in path["factors"]] == [
        ("loss", "error"),
        ("error", "a"),
        ("a", "z"),
        ("z", "weights"),
    ]
    assert [factor["value"] for factor in path["factors"]] == pytest.approx(
        [-0.74136507, -1, 0.186815602, 0.593269992]
    )
    chain = client.post(f"{server.create_session(MAZUR_SPEC)}/chain", json={"layer": 1}).json()
    assert [path["units"][-1]["unit"] for path in chain["paths"]] == [0, 1]
    assert sum(path["product"] for path in chain["paths"]) == pytest.approx(0.000438568, abs=1e-9)


@pytest.mark.parametrize(
    ("dataset", "loss", "network"),
    [
        ("moons", "auto", {"hidden": SHORTCUT_LAYERS}),
        ("moons", "squared", make_network(3, 2, activation="relu")),
        ("gaussians", "squared", make_network(3, 2) | {"output": "softmax"}),
        ("sine", "auto", make_network(3, 2, activation="sigmoid")),
    ],
)
def test_paths_sum_to_backpropagated_gradient(dataset, loss, network):
    training = {"loss": loss, "precision": "float64"}
    training["class_weights"] = None if dataset == "sine" else "balanced"
    spec = {"data": {"name": dataset, "samples": 91}, "network": network, "training": training}
    run = create_trained_run(spec, 1)
    for layer, traced in enumerate(run.trace(3)["layers"], 1):
        gradients = np.c_[traced["weight_gradients"], traced["bias_gradients"]]
        for (unit, column), expected in np.ndenumerate(gradients):
            source = column if column < gradients.shape[1] - 1 else None
            chain = run.chain(layer, unit, source, sample=3, listed=100)
            products = [path["product"] for path in chain["paths"]]
            assert len(products) == chain["path_count"]
            assert [sum(products), chain["gradient"]] == pytest.approx([expected] * 2, abs=1e-12)
            largest = run.chain(layer, unit, source, sample=3, listed=2)
            assert [abs(path["product"]) for path in largest["paths"]] == pytest.approx(
                sorted(map(abs, products), reverse=True)[:2]
            )
            assert largest["remainder"] == pytest.approx(sum(products[2:]), abs=1e-12)


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ({}, (9, 0, 0), "layer"),
        ({}, (1, 0, 9), "source"),
        ({"network": {"output": "step"}}, (1, 0, 0), "perceptron"),
        (make_digits_spec(make_conv(2, 3)), (1, 0, 0), "filter_gradient"),
    ],
)
def test_chain_rejects_inapplicable_weight(spec, arguments, message):
    with pytest.raises(UserError, match=message):
        Run(spec).chain(*arguments)


def test_activation_curve_applies_slope():
    run = Run({"network": {"hidden": [{"units": 2, "activation": "tanh", "slope": 2}]}})
    curve = compute_view(run, "activation_curve", limit=3)
    assert curve["activation"] == pytest.approx(np.tanh(2 * curve["z"]))
    assert curve["derivative"] == pytest.approx(2 / np.cosh(2 * curve["z"]) ** 2)


def test_batch_normalization_gives_zero_bias_gradient_only_in_training_mode():
    run = create_trained_run({"network": {"hidden": [{"units": 8, "batch_norm": True}]}}, 1)
    assert not run.trace(batch="next")["layers"][0]["bias_gradients"].any()
    assert run.trace(0)["layers"][0]["bias_gradients"].any()
