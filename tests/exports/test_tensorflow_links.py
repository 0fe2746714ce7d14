from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.exports.links import read_link
from backprop_playground.text import UserError

HOST = "https://playground.tensorflow.org/"
# The parameters of three published TensorFlow Playground links.
ALL_FEATURES_FRAGMENT = (
    "activation=relu&regularization=L2&batchSize=11&dataset=spiral&regDataset=reg-plane"
    "&learningRate=0.1&regularizationRate=0.01&noise=5&networkShape=7,3&seed=0.97185"
    "&showTestData=false&discretize=false&percTrainData=70&x=true&y=true&xTimesY=true"
    "&xSquared=true&ySquared=true&cosX=false&sinX=true&cosY=false&sinY=true&collectStats=false"
    "&problem=classification&initZero=false&hideText=false"
)
DEEP_NETWORK_FRAGMENT = (
    "activation=relu&dataset=spiral&learningRate=0.03&networkShape=8,8,4,2&seed=0.32263"
)
DIVERGING_FRAGMENT = (
    "batchSize=1&dataset=spiral&regDataset=reg-plane&learningRate=1&noise=50&networkShape=8"
    "&seed=0.42182&problem=regression"
)


def parse_fragment(fragment, host=HOST):
    return read_link(f"{host}#{fragment}", Path())


def compute_test_losses(fragment, seed_count, *epochs):
    """Yield, for each of `epochs`, the test losses of `seed_count` runs with different seeds."""
    runs = [Run(parse_fragment(f"{fragment}&seed=0.{seed}").spec) for seed in range(seed_count)]
    for epoch in epochs:
        for run in runs:
            run.train_until(until_epoch=epoch)
        yield np.array([run.scores[1] for run in runs])


def test_conversion_reads_every_parameter():
    spec = parse_fragment(ALL_FEATURES_FRAGMENT).spec
    assert (spec.data.name, spec.data.samples, spec.data.noise) == ("spiral", 500, 0.05)
    assert (spec.data.test_fraction, len(spec.data.features)) == (0.3, 7)
    assert [(layer.units, layer.activation) for layer in spec.network.hidden] == [
        (7, "relu"),
        (3, "relu"),
    ]
    assert spec.network.init.model_dump() == {"kind": "uniform", "scale": 0.5, "bias": 0.1}
    training = spec.training
    assert (training.learning_rate, training.batch_size) == (0.1, 11)
    assert (training.l1, training.l2, training.shuffle) == (0, 0.01, False)
    assert (spec.network.output, training.loss, training.optimizer) == ("tanh", "squared", "sgd")
    assert parse_fragment(ALL_FEATURES_FRAGMENT, "http://192.0.2.1:8000/playground/").spec == spec


def test_absent_parameters_use_tensorflow_defaults():
    spec = read_link(HOST, Path()).spec
    assert (spec.data.name, spec.data.features) == ("circle", ["x1", "x2"])
    assert [layer.units for layer in spec.network.hidden] == [4, 2]
    assert parse_fragment("unknown=1&learningRate=&cosX=true&regularizationRate=0.3").spec == spec


def test_conversion_handles_edge_cases():
    assert parse_fragment("networkShape=").spec.network.hidden == []
    assert len(parse_fragment("networkShape=3%2C2%2C1").spec.network.hidden) == 3
    assert [parse_fragment(f"noise={noise}").spec.data.noise for noise in (80, 81)] == [0.8, 0.5]
    assert parse_fragment("regularization=L1&regularizationRate=1e-3").spec.training.l1 == 0.001
    assert parse_fragment("seed=0.1").spec.seed != parse_fragment("seed=0.2").spec.seed
    cones = parse_fragment("problem=regression&regDataset=reg-gauss&dataset=ignored").spec
    assert (cones.data.name, cones.data.samples, cones.network.output) == ("cones", 1200, "linear")
    assert not Run(parse_fragment("initZero=true").spec).model.network.parameters.any()
    assert Run(parse_fragment("x=false&y=false").spec).train(epochs=1)[
        "train_loss"
    ] == pytest.approx(0.5, 0.1)
    display_link = parse_fragment(
        "showTestData=true&playButton_hide=true&stepButton_hide=false&sinX_hide=true"
    )
    assert display_link.display.model_dump() == {"show_test": True, "discretize": False}
    assert display_link.hidden == ["play", "data.features.sin_x1"]
    assert parse_fragment("regularization=L2&regularization_hide=true").hidden == ["training.l1"]
    assert parse_fragment("problem_hide=true").hidden == ["data.name.regression"]


@pytest.mark.parametrize("fragment", ["activation=swish", "learningRate=NaN", "networkShape=4,0"])
def test_invalid_value_error_identifies_parameter(fragment):
    with pytest.raises(UserError) as error_info:
        parse_fragment(fragment)
    assert error_info.value.field == fragment.partition("=")[0]


@given(
    st.dictionaries(
        st.sampled_from([pair.partition("=")[0] for pair in ALL_FEATURES_FRAGMENT.split("&")]),
        st.sampled_from(["", "true", "false", "0", "7", "-1", "1e999", "%", "L1"]) | st.text(),
        max_size=4,
    )
)
def test_arbitrary_values_are_converted_or_rejected(parameters):
    with suppress(UserError):
        spec = parse_fragment("&".join(f"{key}={value}" for key, value in parameters.items())).spec
        assert Run(spec).status()["train_loss"] >= 0


def test_all_features_link_matches_reference_loss():
    """In TensorFlow Playground, a good seed has test loss 0.043 at epoch 100. Chance is 0.5."""
    (losses,) = compute_test_losses(ALL_FEATURES_FRAGMENT, 16, 100)
    assert losses.min() < 0.043 < np.median(losses) < 0.25


def test_deep_network_link_plateaus_then_converges():
    """In TensorFlow Playground, one run has test loss 0.480 at epoch 100 and 0.011 at 500."""
    early_losses, late_losses = compute_test_losses(DEEP_NETWORK_FRAGMENT, 8, 100, 500)
    assert np.median(early_losses) == pytest.approx(0.48, abs=0.04)
    assert late_losses.min() < 0.05
    assert np.median(late_losses) < 0.3


def test_diverging_link_halts_with_explanation():
    status = Run(parse_fragment(DIVERGING_FRAGMENT).spec).train(epochs=5)
    assert (status["state"], status["epoch"]) == ("diverged", 0)
    assert "learning rate of 1" in status["message"]
