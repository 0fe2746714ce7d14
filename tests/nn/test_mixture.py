"""Mixtures of experts, checked against their formulas and against central differences."""

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.exports.formats import export_run
from backprop_playground.exports.onnx_model import export_onnx_model
from backprop_playground.probes import landscape
from backprop_playground.probes.views import get_views
from backprop_playground.schema.network import WeightEdit
from backprop_playground.text import UserError
from tests.exports.test_onnx import run_onnx_model

HIDDEN = [
    {"units": 3, "dropout": 0.2},
    {"units": 3, "activation": "scaled_tanh", "batch_norm": True, "shortcut": 1},
    {"units": 2, "dropconnect": 0.2},
]
parametrize_tasks = pytest.mark.parametrize("name", ["xor", "spirals", "sine"])


def create_run(name, hidden=(), experts=3, **training):
    network = {"hidden": list(hidden), "experts": experts}
    return Run({"data": {"name": name, "samples": 70}, "network": network, "training": training})


@pytest.mark.parametrize("seed", range(4))
def test_two_linear_experts_solve_xor(seed):
    network, training = {"hidden": [], "experts": 2}, {"optimizer": "adam"}
    run = Run({"seed": seed, "data": {"name": "xor"}, "network": network, "training": training})
    assert run.train(60)["test_accuracy"] > 0.95


@parametrize_tasks
def test_gradient_check_passes(name):
    run = create_run(name, HIDDEN, class_weights=None if name == "sine" else "balanced")
    run.train(2)
    result = run.gradient_check()
    assert (result["verdict"], result["checked"]) == ("agrees", result["parameters"])


@parametrize_tasks
def test_trace_follows_formulas(name):
    run = create_run(name, precision="float64")
    run.train(2)
    trace, (experts, gate) = run.trace(sample=3), run.weights
    x, y = trace["inputs"], trace["targets"]
    g = np.exp(gate["weights"] @ x + gate["biases"])
    g /= g.sum()
    a = z = (experts["weights"] @ x + experts["biases"]).reshape(3, -1)
    p = np.exp(-np.square(y - a).sum(axis=1) / 2)
    if name == "xor":
        a = 1 / (1 + np.exp(-z))
        p = (a if y else 1 - a)[:, 0]
    elif name == "spirals":
        a = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
        p = a @ y
    h = g * p / (g @ p)
    expected = {
        "gate": g,
        "outputs": a,
        "likelihoods": p,
        "responsibilities": h,
        "expert_deltas": h[:, np.newaxis] * (y - a),
        "gate_deltas": h - g,
    }
    for key, values in expected.items():
        np.testing.assert_allclose(trace["mixture"][key], values, atol=1e-12, err_msg=key)
    np.testing.assert_allclose(trace["layers"][-1]["a"], g @ a, atol=1e-12)
    assert trace["loss"] == pytest.approx(-np.log(g @ p))


@parametrize_tasks
def test_onnx_model_and_saved_file_match_run(name, tmp_path):
    run = create_run(name, HIDDEN)
    run.train(updates=6)
    rows = run.data["test"]["inputs"]
    outputs = run_onnx_model(export_onnx_model(run), rows.tolist())["outputs"]
    np.testing.assert_allclose(outputs, run.model.predict(rows)[0], atol=2e-5)
    run.save(tmp_path / "run.backprop")
    loaded = Run.load(tmp_path / "run.backprop")
    assert loaded.train(3) == run.train(3)


@parametrize_tasks
@pytest.mark.parametrize("hidden", [[], HIDDEN])
def test_every_view_computes_or_explains(name, hidden):
    run = create_run(name, hidden)
    run.train(8)
    results = {}
    for view_name, view in get_views().items():
        try:
            results[view_name] = view.compute_view(run, view.params())
        except UserError as error:
            assert error.message.translate()
    assert {"boundary", "gradients", "hidden_space", "metrics"} <= results.keys()
    assert sum(results["experts"]["shares"]) == pytest.approx(1)
    assert len(results["experts"]["fields"]) == 3


def test_gate_weight_can_be_edited():
    run = create_run("xor")
    run.set_weights(WeightEdit(layer=2, unit=2, source=1, value=5.0))
    assert run.weights[1]["weights"][2, 1] == 5
    with pytest.raises(UserError):
        run.set_weights(WeightEdit(layer=2, unit=3, source=1, value=5.0))


def test_unsupported_uses_name_their_cause():
    with pytest.raises(UserError, match="cross-entropy"):
        create_run("xor", loss="squared")
    with pytest.raises(UserError, match="shortcut cannot start"):
        create_run("xor", [{"units": 2, "shortcut": 1}])
    with pytest.raises(UserError, match="not for images"):
        Run({"data": {"name": "digits"}, "network": {"experts": 2}})
    with pytest.raises(UserError, match=r"network\.experts = 3"):
        export_run(create_run("xor"), "numpy")
    with pytest.raises(UserError, match="mixture of experts"):
        create_run("xor").chain(1, 0, 0)


@parametrize_tasks
def test_landscape_is_finite(name):
    run = create_run(name, HIDDEN)
    run.train(8)
    losses = landscape.compute_landscape(run, landscape.Params(size=5))["loss"]
    assert np.isfinite(losses).all() and np.ptp(losses) > 0
