import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.nn.activations import ACTIVATIONS, Activation, tanh
from tests.nn.image_specs import IMAGE_LAYER_CASES, make_conv, make_digits_spec, make_pool
from tests.specs import MAZUR_SPEC, STATEFUL_SPEC, make_network

LAYER_STRATEGY = st.fixed_dictionaries(
    {
        "units": st.just(2),
        "activation": st.sampled_from(list(ACTIVATIONS)),
        "slope": st.sampled_from([1, 0.3, 30]),
        "dropout": st.sampled_from([0, 0.4]),
        "dropconnect": st.sampled_from([0, 0.4]),
        "batch_norm": st.booleans(),
        "shortcut": st.integers(0, 1),
    }
)


@given(
    st.lists(LAYER_STRATEGY, max_size=4),
    st.sampled_from(["auto", "linear", "tanh", "softmax"]),
    st.sampled_from(["auto", "squared"]),
    st.integers(0, 3),
)
def test_gradient_check_passes_for_generated_networks(hidden, output, loss, updates):
    network = {"hidden": hidden, "output": output, "input_dropout": 0.1}
    run = Run({"data": {"name": "moons"}, "network": network, "training": {"loss": loss}})
    run.train(updates=updates)
    result = run.gradient_check()
    assert result["passed"], result["example"]
    assert result["checked"] == result["parameters"]


def test_gradient_check_route_is_precise_and_localized(server, client):
    result = client.post(f"{server.create_session(STATEFUL_SPEC)}/gradient-check?lang=zh").json()
    assert result["verdict"] == "agrees"
    assert 0 < result["relative_error"] < 1e-7
    assert "一致" in result["message"]


def test_example_matches_central_difference():
    result = Run(MAZUR_SPEC).gradient_check()
    example = result["example"]
    assert (example["layer"], example["array"], example["index"]) == (2, "biases", [0])
    assert example["backprop"] == pytest.approx(0.138498562)
    assert example["numeric"] == (example["loss_up"] - example["loss_down"]) / (2 * example["step"])


def test_wrong_derivative_is_detected_in_affected_layers(monkeypatch):
    def record_wrong_derivative(program, z, a, out):
        program(np.square, a, out=out)
        program(np.subtract, 1.001, out, out=out)

    monkeypatch.setitem(ACTIVATIONS, "tanh", Activation(tanh, record_wrong_derivative))
    hidden = [{"activation": "tanh"}, {"activation": "sigmoid"}]
    result = Run({"network": {"hidden": hidden}}).gradient_check()
    assert (result["verdict"], result["passed"], result["example"]["layer"]) == (
        "differs",
        False,
        1,
    )
    assert [layer["differing"] > 0 for layer in result["layers"]] == [True, False, False]


def test_kink_reports_unit_and_sample():
    """With zero biases, the input (0, 0) gives z = 0 in every hidden ReLU."""
    run = Run({"data": {"name": "xor_gate"}, "network": make_network(3, activation="relu")})
    result = run.gradient_check()
    assert (result["verdict"], result["passed"], result["kinks"]) == ("kink", True, 3)
    for unit, kink in enumerate(result["explained_kinks"]):
        assert (kink["array"], kink["index"]) == ("biases", [unit])
        assert kink["cause"] == {"kind": "relu", "layer": 1, "unit": unit, "sample": 0, "z": 0}
        assert kink["backprop"] == pytest.approx(kink["slope_down"], abs=1e-5)
        assert abs(kink["slope_up"] - kink["slope_down"]) > 1e-3


@pytest.mark.parametrize("hidden", IMAGE_LAYER_CASES.values(), ids=IMAGE_LAYER_CASES)
def test_gradient_check_passes_for_convolution_and_pooling(hidden):
    result = Run(make_digits_spec(*hidden)).gradient_check()
    assert result["passed"]
    assert result["kinks"] < 10
    assert all(kink["cause"]["unit"] < 4 for kink in result["explained_kinks"])
    assert result["relative_error"] < 1e-7


def test_max_pool_tie_is_reported_as_kink():
    """A zero filter makes all cells equal, so the perturbation's sign determines the argmax."""
    run = Run(make_digits_spec(make_conv(1, 1, activation="tanh"), make_pool("max", 2, 2)))
    run.weights = [{"weights": [[[[0]]]], "biases": [0.5]}, *run.weights[1:]]
    (kink,) = run.gradient_check()["explained_kinks"]
    assert (kink["array"], kink["cause"]["kind"], kink["cause"]["layer"]) == ("weights", "pool", 2)


def test_step_output_gives_perceptron_verdict():
    run = Run({"data": {"name": "xor_gate"}, "network": {"hidden": [], "output": "step"}})
    assert run.gradient_check()["verdict"] == "perceptron"


def test_gradient_check_samples_every_layer_of_large_network(server, client):
    result = client.post(
        f"{server.create_session({'network': make_network(64, 64)})}/gradient-check"
    ).json()
    assert result["passed"]
    assert result["checked"] < result["parameters"]
    assert all(layer["checked"] >= 64 for layer in result["layers"])
