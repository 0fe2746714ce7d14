import numpy as np
import pytest

from backprop_playground.probes.projection import find_principal_directions
from backprop_playground.probes.views.hidden_space import compute_scatter_ratios
from tests.probes.view_helpers import compute_view, create_trained_run
from tests.specs import make_network


def _compute_first_layer(run, inputs):
    return np.tanh(inputs @ run.weights[0]["weights"].T + run.weights[0]["biases"])


def test_scatter_ratio_matches_definition():
    run = create_trained_run({"data": {"name": "iris"}}, 10)
    data = run.model.data
    activations = _compute_first_layer(run, data.encoding(data.inputs[data.train]))
    groups = [activations[data.targets[data.train] == label] for label in range(3)]
    between = sum(
        len(group) * np.square(group.mean(0) - activations.mean(0)).sum() for group in groups
    )
    within = sum(np.square(group - group.mean(0)).sum() for group in groups)
    assert compute_scatter_ratios(run)[1] == pytest.approx(between / within, rel=1e-4)
    assert [layer["scatter_ratio"] for layer in compute_view(run, "hidden_space")["layers"]] == (
        pytest.approx(compute_scatter_ratios(run))
    )


def test_scatter_ratio_increases_with_depth_after_training():
    ratios = compute_scatter_ratios(create_trained_run({}, 150))
    assert ratios == sorted(ratios)
    assert ratios[0] < 0.05 < 10 < ratios[-1]


def test_two_unit_layer_is_not_projected():
    run = create_trained_run({"network": make_network(2)}, 5)
    layer = compute_view(run, "hidden_space")["layers"][1]
    points = layer["points"].values.T + layer["centre"]
    assert points == pytest.approx(_compute_first_layer(run, run.data["train"]["inputs"]), abs=1e-5)
    bottom_right = layer["grid"].values[:, 0, -1] + layer["centre"]
    assert bottom_right == pytest.approx(_compute_first_layer(run, np.array([6, -6])), abs=1e-5)


@pytest.mark.parametrize("units", [5, 40])
def test_wide_layer_is_projected_on_principal_plane(units):
    run = create_trained_run({"network": make_network(units)}, 5)
    activations = _compute_first_layer(run, run.data["train"]["inputs"])
    eigenvalues = np.linalg.svd(activations - activations.mean(0)).S ** 2
    layer = compute_view(run, "hidden_space", projection="variance")["layers"][1]
    assert np.square(layer["points"].values).sum() == pytest.approx(eigenvalues[:2].sum(), rel=1e-3)
    assert layer["variance_shown"] == pytest.approx(
        eigenvalues[:2].sum() / eigenvalues.sum(), rel=1e-3
    )


def test_default_projection_preserves_class_distance():
    run = create_trained_run({"network": make_network(7)}, 60)
    activations, result = (
        _compute_first_layer(run, run.data["train"]["inputs"]),
        compute_view(run, "hidden_space"),
    )

    def compute_class_distance(points):
        return np.linalg.norm(
            np.subtract(*(points[result["targets"] == k].mean(0) for k in (0, 1)))
        )

    assert compute_class_distance(result["layers"][1]["points"].values.T) == pytest.approx(
        compute_class_distance(activations), 1e-4
    )


def test_principal_directions_are_limited_by_rank():
    assert find_principal_directions(np.outer(np.arange(30.0), np.ones(20)), 2).shape == (1, 20)
    assert find_principal_directions(np.zeros((30, 20)), 2).shape == (0, 20)
