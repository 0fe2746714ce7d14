from math import erfc, sqrt

import numpy as np
import pytest

from backprop_playground import Run
from backprop_playground.data.generated import get_blob_variance
from backprop_playground.data.posteriors import POSTERIORS
from tests.probes.view_helpers import compute_view, create_trained_run
from tests.specs import make_network

OVERLAPPING_DATA = {"name": "gaussians", "noise": 0.5}


@pytest.mark.parametrize("noise", [0, 0.4])
@pytest.mark.parametrize("name", POSTERIORS)
def test_posterior_matches_label_frequencies(name, noise):
    data = Run({"data": {"name": name, "noise": noise, "samples": 20_000}}).model.data
    probabilities = POSTERIORS[name](data.inputs, noise, 3)[1]
    bins = np.minimum(probabilities * 8, 7).astype(int)
    residuals = np.bincount(bins, (data.targets == 1) - probabilities)
    assert (
        np.abs(residuals)
        <= 3.5 * np.sqrt(np.bincount(bins, probabilities * (1 - probabilities))) + 1
    ).all()
    assert probabilities.std() > 0.15


def test_gaussians_match_analytic_error_and_boundary():
    result = compute_view(Run({"data": OVERLAPPING_DATA}), "bayes")
    expected = erfc(sqrt(8) / sqrt(2 * get_blob_variance(0.5))) / 2
    assert result["bayes_error"] == pytest.approx(expected, abs=0.003)
    assert result["boundary"].sum(axis=2) == pytest.approx(0, abs=0.002)


def test_noiseless_circle_boundary_has_expected_radius():
    assert np.linalg.norm(compute_view(Run(), "bayes")["boundary"], axis=2) == pytest.approx(
        2.5, abs=0.002
    )


@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_optimal_network_has_bayes_error_and_is_calibrated(output):
    run = Run({"data": OVERLAPPING_DATA, "network": make_network() | {"output": output}})
    slope = 4 / get_blob_variance(0.5)
    rows = [[slope, slope]] if output == "sigmoid" else [[0, 0], [slope, slope]]
    run.weights = [{"weights": rows, "biases": [0] * len(rows)}]
    result = compute_view(run, "bayes")
    assert result["network_error"] == pytest.approx(result["bayes_error"])
    assert result["posterior_gap"] < 1e-6
    assert result["calibration"]["actual"] == pytest.approx(
        result["calibration"]["predicted"], 1e-4
    )
    assert result["observed"]["counts"].sum() == 250 * len(rows)


def test_network_error_matches_large_test_set():
    data = {"name": "blobs", "noise": 0.4, "samples": 20_000, "test_fraction": 0.95}
    run = create_trained_run({"data": data, "network": make_network(1)}, 3)
    result = compute_view(run, "bayes")
    assert result["network_error"] == pytest.approx(1 - run.scores[3], abs=0.012)
    assert result["network_error"] > result["bayes_error"] + 0.05
