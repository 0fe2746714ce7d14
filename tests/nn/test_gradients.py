import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.nn.activations import ACTIVATIONS
from backprop_playground.nn.propagation import Propagation
from tests.specs import MAZUR_SPEC, make_network, make_small_data

OUTPUT_CASES = [
    ("plane", "linear", "squared"),
    ("plane", "tanh", "squared"),
    ("moons", "sigmoid", "cross_entropy"),
    ("moons", "sigmoid", "squared"),
    ("moons", "tanh", "squared"),
    ("moons", "softmax", "cross_entropy"),
    ("blobs", "softmax", "cross_entropy"),
    ("blobs", "softmax", "squared"),
    ("blobs", "sigmoid", "cross_entropy"),
    ("blobs", "linear", "squared"),
]


@st.composite
def draw_spec(draw):
    hidden, widths = [], [2]
    for _ in range(draw(st.integers(0, 4))):
        units = draw(st.integers(2, 3))
        shortcut_lengths = [n for n in range(1, len(widths) + 1) if widths[-n] == units]
        hidden.append(
            {
                "units": units,
                "activation": draw(st.sampled_from(list(ACTIVATIONS))),
                "slope": draw(st.sampled_from([1, 0.5, 1.7])),
                "dropout": draw(st.sampled_from([0, 0.3])),
                "dropconnect": draw(st.sampled_from([0, 0.3])),
                "batch_norm": draw(st.booleans()),
                "shortcut": draw(st.sampled_from([0, *shortcut_lengths])),
            }
        )
        widths.append(units)
    name, output, loss = draw(st.sampled_from(OUTPUT_CASES))
    return {
        "seed": draw(st.integers(0, 1000)),
        "data": make_small_data(name, 14),
        "network": {
            "hidden": hidden,
            "output": output,
            "input_dropout": draw(st.sampled_from([0, 0.2])),
        },
        "training": {"loss": loss, "precision": "float64"},
    }


@settings(max_examples=250)
@given(draw_spec(), st.booleans())
def test_gradients_match_central_differences(spec, training):
    model = Run(spec).model
    network, rows = model.network, model.data.train
    # Random biases, gammas and betas avoid non-differentiable points and zero terms.
    network.parameters += np.random.default_rng(0).normal(0, 0.3, network.parameters.shape)
    propagation = Propagation(network, len(rows), model.trainer.mask_rngs if training else None)
    model.resolved_spec.examples.create_loader(propagation.block)(rows)
    for program in propagation.sample_masks, propagation.forward, propagation.backward:
        program.run()
    gradient = -propagation.negative_gradient / len(rows)

    def compute_loss(index, value):
        network.parameters[index] = value
        propagation.forward.run()
        return propagation.compute_losses().mean()

    step = 1e-6
    for index, value in enumerate(network.parameters.copy()):
        numerical_gradient = (
            compute_loss(index, value + step) - compute_loss(index, value - step)
        ) / (2 * step)
        network.parameters[index] = value
        assert gradient[index] == pytest.approx(numerical_gradient, rel=1e-4, abs=1e-6)


def test_update_matches_mazur_example():
    run = Run(MAZUR_SPEC)
    assert run.predict([[0.05, 0.10]])[0] == pytest.approx([0.75136507, 0.772928465], abs=1e-9)
    assert run.status()["train_loss"] == pytest.approx(0.298371109, abs=1e-9)
    assert run.train(updates=1)["train_loss"] == pytest.approx(0.2804714468, abs=1e-10)
    hidden, output = (layer["weights"].ravel() for layer in run.weights)
    assert hidden == pytest.approx([0.149780716, 0.19956143, 0.24975114, 0.29950229], abs=5e-9)
    assert output == pytest.approx([0.35891648, 0.408666186, 0.511301270, 0.561370121], abs=5e-9)


def test_single_step_unit_follows_perceptron_rule():
    run = Run(
        {
            "data": {"inputs": [[0, 0], [0, 1], [1, 0], [1, 1]], "targets": [0, 0, 0, 1]},
            "network": {"hidden": [], "output": "step", "init": {"kind": "zero"}},
            "training": {"learning_rate": 1, "batch_size": 1, "shuffle": False, "target_loss": 0},
        }
    )
    run.train(updates=1)  # z = 0 outputs 1 for (0, 0), whose target is 0: only the bias changes.
    assert (run.weights[0]["weights"].tolist(), run.weights[0]["biases"].tolist()) == (
        [[0, 0]],
        [-1],
    )
    assert run.train(100)["state"] == "converged"
    assert run.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel().tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "network", [make_network(4, activation="step"), make_network(4) | {"output": "step"}]
)
def test_step_activation_blocks_gradient_and_sets_notice(network):
    run = Run({"network": network})
    before = run.weights
    assert "passes no gradient" in run.train(3)["message"]
    assert np.array_equal(run.weights[0]["weights"], before[0]["weights"])
    assert not np.array_equal(run.weights[1]["weights"], before[1]["weights"])
