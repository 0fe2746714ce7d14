import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.probes.gradient_probe import compute_gradient_rms
from tests.probes.faulty_specs import FAULTY_SPECS
from tests.probes.view_helpers import compute_view, create_trained_run
from tests.specs import make_network


@pytest.mark.parametrize("batch_norm", [False, True])
def test_gradient_rms_matches_full_batch_update(batch_norm):
    run = Run(
        {
            "network": make_network(5, 3, batch_norm=batch_norm),
            "training": {"batch_size": "full", "learning_rate": 1, "precision": "float64"},
        }
    )
    magnitudes, before = compute_gradient_rms(run), run.weights
    run.train(1)
    changes = [
        new["weights"] - old["weights"] for new, old in zip(run.weights, before, strict=True)
    ]
    assert magnitudes == pytest.approx([np.sqrt(np.mean(change**2)) for change in changes])


def test_gradient_history_is_correct_across_layer_change():
    run, expected = Run(), []
    for epoch in range(6):
        expected.append(compute_gradient_rms(run))
        run.train(updates=20)
        if epoch == 2:
            run.patch({"network": {"hidden": [{"units": 6, "batch_norm": True}, {"units": 4}]}})
        run.train(updates=5)
    result = compute_view(run, "gradients")
    assert result["epochs"].tolist() == list(range(7))
    assert 10 ** result["log_sizes"].T[:-1] == pytest.approx(np.array(expected))
    run.seek_epoch(2)
    assert compute_view(run, "gradients")["epochs"].tolist() == [0, 1, 2]


def _compute_attenuation(network, kind="uniform"):
    first, *_, last, _ = compute_gradient_rms(
        Run({"network": network | {"init": {"kind": kind, "scale": 0.1}}})
    )
    return last / first


def test_deep_sigmoid_gradients_vanish_unless_mitigated():
    widths = [8] * 8
    sigmoid_network = make_network(*widths, activation="sigmoid")
    shortcut_layers = [
        layer | {"shortcut": min(index, 1)} for index, layer in enumerate(sigmoid_network["hidden"])
    ]
    assert _compute_attenuation(sigmoid_network) > 1e7
    assert (
        _compute_attenuation(sigmoid_network, "xavier")
        < _compute_attenuation(sigmoid_network) / 1000
    )
    assert _compute_attenuation(make_network(*widths), "xavier") < 10
    assert _compute_attenuation(make_network(*widths, activation="relu"), "he") < 10
    assert _compute_attenuation(make_network(*widths, activation="sigmoid", batch_norm=True)) < 10
    assert _compute_attenuation({"hidden": shortcut_layers}) < 100


def test_dead_and_saturated_units_are_counted():
    run = Run({"network": {"hidden": [{"units": 3, "activation": "relu"}, {"units": 2}]}})
    run.weights = [
        {"weights": [[1, 0], [0, 1], [1, 1]], "biases": [-20, -20, 0]},
        {"weights": [[0, 0, 0.1], [0, 0, 0.1]], "biases": [0, 9]},
        {"weights": [[1, 1]], "biases": [0]},
    ]
    result = compute_view(run, "gradients")["layers"]
    assert [(layer["dead"], layer["saturated"]) for layer in result] == [(2, 0), (0, 1), (0, 0)]


def test_weight_histogram_excludes_biases():
    run = create_trained_run({"network": make_network(9, 9) | {"init": {"bias": 50}}}, 1)
    result = compute_view(run, "gradients")["layers"][1]["weights"]
    weights = run.weights[1]["weights"].astype(float)
    counts, _ = np.histogram(weights, len(result["shares"]), (result["low"], result["high"]))
    assert result["shares"] == pytest.approx(counts / 81)


def test_delta_ratio_equals_the_ratio_in_the_vanishing_hint():
    run = create_trained_run(*FAULTY_SPECS["deep sigmoid"][1:])
    deltas = 10 ** compute_view(run, "gradients")["log_deltas"][:, -1]
    evidence = compute_view(run, "hint")["hint"].evidence
    assert deltas[-1] / deltas[0] == pytest.approx(evidence.values["times"], rel=0.05)
